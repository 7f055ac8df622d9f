#pragma once

#include <vector>

#include <metrikos/mean_average_precision.hpp>

#include "metrics/src/detection/matcher.hpp"

namespace metrikos::detection {

/// A batch whose scores, labels and offsets are checked and reachable. What is left to an IoU type
/// is to describe the objects' shapes, and to say how similar two of them are.
struct CheckedBatch {
  Executor executor;
  Staging& staging;
  DetectionOptions const& options;
  Detections const& detections;
  Truths const& truths;
  std::vector<Index> detection_offsets;
  std::vector<Index> truth_offsets;
  Matching matching{};
  Index most_listed = 0;  // labels, for one image of LVIS

  Index image_count() const { return std::ssize(detection_offsets) - 1; }
  Index detection_count() const { return detection_offsets.back(); }
  Index truth_count() const { return truth_offsets.back(); }

  /// Checks that `array` has `rows` rows of `width` values, and makes it readable by the kernels.
  Reader rows_of(char const* name, Array const& array, Index rows, Index width = 1) const;

  /// Shares some images among tasks, and returns how many.
  Index plan_tasks(Index first_image, Index end_image);

  /// A kernel has a member `matching`, and calls `match_images`.
  template <class Kernel>
  void match(Kernel kernel, Index first_image, Index end_image) {
    Index const tasks = plan_tasks(first_image, end_image);
    for (int block = 0; block < matching.block_count; ++block) {
      kernel.matching = matching;
      kernel.matching.block = block_of(options, block);
      launch("metrikos::map::match", executor, tasks, kernel);
    }
  }
};

/// A member of each of some structs that a kernel has filled.
template <class Struct>
Reader member_reader(double const* first) {
  Reader reader;
  reader.data = first;
  reader.row_stride = sizeof(Struct) / sizeof(double);
  reader.column_stride = 1;
  return reader;
}

void match_boxes(CheckedBatch& batch);
void match_masks(CheckedBatch& batch);
void match_keypoints(CheckedBatch& batch);

}  // namespace metrikos::detection
