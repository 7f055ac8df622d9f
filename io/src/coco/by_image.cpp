#include "io/src/coco/by_image.hpp"

#include <numeric>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"

namespace metrikos::coco {

Records to_owners(Records records, Communicator const& comm) {
  if (comm.size() == 1) return records;
  std::vector<Index> row_starts(comm.size() + 1);
  std::vector<Index> shape_starts(comm.size() + 1);
  for (Record const& record : records.rows) {
    ++row_starts[owner_of(record.image, comm) + 1];
    shape_starts[owner_of(record.image, comm) + 1] += record.shape_words;
  }
  std::partial_sum(row_starts.begin(), row_starts.end(), row_starts.begin());
  std::partial_sum(shape_starts.begin(), shape_starts.end(), shape_starts.begin());
  Records by_owner{{Executor::host(), records.rows.size()},
                   {Executor::host(), records.shapes.size()}};
  std::vector<Index> next_row = row_starts;
  std::vector<Index> next_word = shape_starts;
  double const* shape = records.shapes.data();
  for (Record const& record : records.rows) {
    int const owner = owner_of(record.image, comm);
    by_owner.rows[next_row[owner]++] = record;
    std::copy_n(shape, record.shape_words, by_owner.shapes.data() + next_word[owner]);
    shape += record.shape_words;
    next_word[owner] += record.shape_words;
  }
  records = {};
  return {deal(comm, std::move(by_owner.rows), row_starts).values,
          deal(comm, std::move(by_owner.shapes), shape_starts).values};
}

ByImage::ByImage(Records records, Index image_count)
    : records_(std::move(records)),
      shapes_(records_.shapes_from()),
      order_(Executor::host(), records_.rows.size()),
      starts_(image_count),
      counts_(image_count) {
  constexpr Index most = std::numeric_limits<std::uint32_t>::max();
  if (order_.size() > most) {
    throw InputError(fmt::format("a rank holds at most {} records; use more ranks", most));
  }
  // Records are large, so their images are picked out by all threads before one counts them.
  constexpr Index slice = 1 << 14;
  Vector<std::uint32_t> const images(Executor::host(), order_.size());
  run_on_host("metrikos::coco::images", divide_up(images.size(), slice), [&](Index part) {
    for (Index i = part * slice; i < std::min((part + 1) * slice, images.size()); ++i) {
      images[i] = record(i).image;
    }
  });
  for (std::uint32_t const image : images) {
    if (image != IdIndex::absent) ++counts_[image];
  }
  std::exclusive_scan(counts_.begin(), counts_.end(), starts_.begin(), 0U);
  std::vector<std::uint32_t> cursors = starts_;
  for (std::uint32_t i = 0; i < images.size(); ++i) {
    if (images[i] != IdIndex::absent) order_[cursors[images[i]]++] = i;
  }
}

std::span<double const> ByImage::shape_data(std::uint32_t index) const {
  if (shapes_.empty()) return {};
  return shapes_[index]->data(record(index).shape_words);
}

ImageBatch ByImage::gather(std::vector<Index> const& images) {
  ImageBatch batch{nullptr, {}, {0}};
  for (Index const image : images) batch.offsets.push_back(batch.size() + counts_[image]);
  gathered_.resize(batch.size());
  batch.rows = gathered_.data();
  batch.shapes.resize(shapes_.empty() ? 0 : batch.size());
  Index const slice = divide_up(std::ssize(images) + 1, task_count(Executor::host()));
  run_on_host("metrikos::coco::gather", divide_up(std::ssize(images), slice), [&](Index part) {
    Index next = batch.offsets[part * slice];
    for (Index i = part * slice; i < std::min((part + 1) * slice, std::ssize(images)); ++i) {
      for (std::uint32_t const index : of(images[i])) {
        if (!shapes_.empty()) batch.shapes[next] = shapes_[index];
        gathered_[next++] = record(index);
      }
    }
  });
  return batch;
}

}  // namespace metrikos::coco
