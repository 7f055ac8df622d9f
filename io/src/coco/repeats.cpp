#include "io/src/coco/repeats.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include <fmt/format.h>

#include <metrikos/error.hpp>

namespace metrikos::coco {
namespace {

/// The detections of one image in one file.
struct Copy {
  std::uint32_t file;
  std::uint64_t content_hash;  // whatever their order
  std::span<std::uint32_t> records;
};

std::uint64_t hash_of(Record const& record, std::span<double const> shape) {
  std::uint64_t hash = hash_with(record.label, ordered(record.value));
  for (double const value : record.box) hash = hash_with(hash, ordered(value));
  for (double const word : shape) hash = hash_with(hash, bits_as<std::uint64_t>(word));
  return scramble(hash);
}

bool is_doubled(ImageBatch const& batch, Index begin, Index end) {
  auto const hash_at = [&](Index row) {
    Record const& record = batch.rows[row];
    return hash_of(record, batch.shapes.empty() ? std::span<double const>()
                                                : batch.shapes[row]->data(record.shape_words));
  };
  // The first detection alone clears almost every image.
  Index twin = begin + 1;
  while (twin < end &&
         (batch.rows[twin].value != batch.rows[begin].value ||
          batch.rows[twin].label != batch.rows[begin].label || hash_at(twin) != hash_at(begin))) {
    ++twin;
  }
  if (twin >= end) return false;
  std::unordered_map<std::uint64_t, Index> copies;
  for (Index row = begin; row < end; ++row) ++copies[hash_at(row)];
  return std::ranges::all_of(copies, [](auto const& own) { return own.second > 1; });
}

std::vector<Copy> distinct_copies(ByImage const& detections, std::span<std::uint32_t> records) {
  std::vector<Copy> copies;
  for (auto next = records.begin(); next != records.end();) {
    auto const first = next;
    std::uint32_t const file = detections.record(*first).origin;
    std::uint64_t content_hash = 0;
    for (; next != records.end() && detections.record(*next).origin == file; ++next) {
      content_hash += hash_of(detections.record(*next), detections.shape_data(*next));
    }
    if (std::ranges::count(copies, content_hash, &Copy::content_hash) == 0) {
      copies.push_back({file, content_hash, {first, next}});
    }
  }
  return copies;
}

}  // namespace

Index count_doubled_images(ImageBatch const& detections) {
  auto const& offsets = detections.offsets;
  std::atomic<Index> count = 0;
  constexpr Index slice = 64;
  Index const images = std::ssize(offsets) - 1;
  run_on_host("metrikos::coco::doubled", divide_up(images, slice), [&](Index part) {
    for (Index image = part * slice; image < std::min((part + 1) * slice, images); ++image) {
      if (is_doubled(detections, offsets[image], offsets[image + 1])) ++count;
    }
  });
  return count;
}

Index settle_repeats(ByImage& detections, Catalogs const& truth, CocoRequest const& request) {
  Index differing = 0;
  for (Index image = 0; image < truth.images.size(); ++image) {
    std::span<std::uint32_t> const records = detections.of(image);
    if (records.empty() ||
        detections.record(records.front()).origin == detections.record(records.back()).origin) {
      continue;
    }
    std::vector<Copy> copies = distinct_copies(detections, records);
    if (copies.size() > 1 && request.repeated_images == RepeatedImages::refuse) {
      throw InputError(fmt::format(
          "{} and {} have different detections for image_id {}. Pass --repeated-images repeat if "
          "the image was inferred twice and should count once, or --repeated-images split if each "
          "file has a part of its detections",
          request.results[copies[0].file], request.results[copies[1].file],
          truth.ids.json(truth.images.entries[image].id)));
    }
    if (copies.size() > 1 && request.repeated_images == RepeatedImages::repeat) {
      copies = {std::ranges::min(copies, {}, &Copy::content_hash)};
      ++differing;
    }
    std::uint32_t kept = 0;
    for (Copy const& copy : copies) {
      for (std::uint32_t const index : copy.records) records[kept++] = index;
    }
    detections.keep_first(image, kept);
  }
  return differing;
}

}  // namespace metrikos::coco
