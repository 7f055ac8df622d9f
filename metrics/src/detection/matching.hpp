#pragma once

#include "core/src/reader.hpp"
#include "metrics/src/detection/box.hpp"
#include "metrics/src/detection/protocol.hpp"

namespace metrikos::detection {

/// Sorted ids or labels to score; without `given`, all are.
struct Subset {
  bool given;
  Span<std::int64_t const> values;

  METRIKOS_INLINE bool contains(std::int64_t value) const {
    if (!given) return true;
    if (values.size == 0) return false;
    auto const width = std::uint64_t(values[values.size - 1]) - std::uint64_t(values[0]);
    if (width != std::uint64_t(values.size - 1)) return contains_sorted(values, value);
    return std::uint64_t(value) - std::uint64_t(values[0]) <= width;
  }
};

/// One side of a batch, and where its rows start in the State.
struct Objects {
  Index const* offsets;
  Index first_row;
  BoxFormat box_format;
  Reader labels;
  Reader areas;
  Reader boxes;  // masks have none
};

/// A list of labels for each image; without offsets, all are empty.
struct LabelLists {
  Index const* offsets;
  Reader labels;

  METRIKOS_INLINE Index size(Index image) const {
    return offsets != nullptr ? offsets[image + 1] - offsets[image] : 0;
  }
  METRIKOS_INLINE std::int64_t at(Index image, Index i) const {
    return labels.at<std::int64_t>(offsets[image] + i);
  }
};

/// Consecutive images that one thread matches.
struct MatchTask {
  Index first_image;
  Index workspace;
};

/// A batch, the rules to match it by, and where the records go.
struct Matching {
  Objects detections;
  Reader scores;
  Objects truths;
  Reader crowds;
  Reader ignored;
  LabelLists absent;
  LabelLists incomplete;
  Reader image_ids;

  Block block;
  int block_count;
  std::uint32_t cap;
  bool class_agnostic;
  bool federated;
  Subset scored_images;
  Subset scored_classes;

  Key* keys;
  Index first_key;
  DetectionRows detection_rows;
  TruthRows truth_rows;
  FaultSink faults;

  MatchTask const* tasks;
  std::uint64_t* workspaces;

  BlameRules blame_rules;
  BlameRows blame_rows;
};

/// One detection, and the places in the Workspace of the truths of its class. A Similarity writes
/// `Workspace::similarities` for them, and may write 0 for any that is below the threshold. If it
/// has `extent_of` the detection and of a place, crowded images take less time.
struct Comparison {
  Index detection;  // its row in the batch
  Box box;
  Index first_truth;  // the image's, in the batch
  Index begin;
  Index end;
  double threshold;
};

/// NaN stands for a value that is not given.
METRIKOS_INLINE double given_or(Reader const& values, Index row, double otherwise) {
  double const value = values.given() ? values.at<double>(row) : otherwise;
  return is_nan(value) ? otherwise : value;
}

}  // namespace metrikos::detection
