#include "io/src/coco/scorer.hpp"

#include <metrikos/build_info.hpp>

#include "io/src/coco/repeats.hpp"

namespace metrikos::coco {

Scorer::Scorer(std::span<MeanAveragePrecision> metrics, InputContext context, ByImage& truths,
               Communicator const& comm)
    : metrics_(metrics), input_(context), truths_(truths), scored_(context.truth.images.size()) {
  for (Index image = 0; image < std::ssize(scored_); ++image) {
    if (owner_of(image, comm) == comm.rank()) own_images_.push_back(image);
  }
}

void Scorer::expect(Index detections) {
  for (MeanAveragePrecision& metric : metrics_) metric.reserve(detections);
}

void Scorer::restart() {
  for (MeanAveragePrecision& metric : metrics_) metric.reset();
  scored_.assign(scored_.size(), false);
  known_run_ = 0;
  doubled_images_ = 0;
}

void Scorer::score(std::vector<Index> const& images, ImageBatch const& detections) {
  doubled_images_ += count_doubled_images(detections);
  ImageBatch const truths = truths_.gather(images);
  for (MeanAveragePrecision& metric : metrics_) input_.update(metric, images, detections, truths);
}

bool Scorer::score_in_turn(Records& records, bool more_follow) {
  Vector<Record> const& rows = records.rows;
  std::vector<Index> images;
  ImageBatch batch{rows.data(), {}, {0}};
  for (Index end = known_run_; batch.size() < rows.size();) {
    std::uint32_t const image = rows[batch.size()].image;
    while (end < rows.size() && rows[end].image == image) ++end;
    if (scored_[image]) return false;
    if (more_follow && end == rows.size()) break;
    scored_[image] = true;
    images.push_back(image);
    batch.offsets.push_back(end);
  }
  known_run_ = rows.size() - batch.size();
  if (images.empty()) return true;
  batch.shapes = records.shapes_from();
  score(images, batch);
  records.remove_first(batch.size());
  return true;
}

void Scorer::score_rest(ByImage& detections) {
  // Batches small enough that the matching finds them in the cache.
  Index const batch_size = Index{8192} * host_threads();
  std::vector<Index> images;
  for (auto next = own_images_.begin(); next != own_images_.end(); images.clear()) {
    for (Index size = 0; size < batch_size && next != own_images_.end(); ++next) {
      if (scored_[*next]) continue;
      images.push_back(*next);
      size += 1 + std::ssize(detections.of(*next)) + std::ssize(truths_.of(*next));
    }
    score(images, detections.gather(images));
  }
}

}  // namespace metrikos::coco
