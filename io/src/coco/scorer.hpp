#pragma once

#include <span>
#include <vector>

#include "io/src/coco/metric_input.hpp"

namespace metrikos::coco {

/// Gives the metrics each of this rank's images once, with its truths.
class Scorer {
 public:
  Scorer(std::span<MeanAveragePrecision> metrics, InputContext context, ByImage& truths,
         Communicator const& comm);

  /// Scores and removes the images that `records` hold in turn, but for the last if `more_follow`.
  /// Returns false, having scored nothing, if one of them has been scored before.
  bool score_in_turn(Records& records, bool more_follow);
  /// Scores all images that have not been.
  void score_rest(ByImage& detections);
  void expect(Index detections);
  void restart();
  /// Of those scored, how many have each of their detections more than once.
  Index doubled_images() const { return doubled_images_; }

 private:
  void score(std::vector<Index> const& images, ImageBatch const& detections);

  std::span<MeanAveragePrecision> metrics_;
  MetricInput input_;
  ByImage& truths_;
  std::vector<Index> own_images_;
  std::vector<bool> scored_;
  Index doubled_images_ = 0;
  Index known_run_ = 0;  // how many leading records are known to be of one image
};

}  // namespace metrikos::coco
