#pragma once

#include <cstddef>

#include "metrics/src/detection/box.hpp"
#include "metrics/src/detection/neighbours.hpp"
#include "metrics/src/detection/records.hpp"

namespace metrikos::detection {

/// The objects of one class in one image.
struct Group {
  std::uint32_t label_key;   // 0 in a free slot
  std::uint32_t detections;  // so far
  std::uint32_t first_truth;
  std::uint32_t truths;
};

/// The groups of one image, by label.
class Groups {
 public:
  METRIKOS_INLINE static int bits_for(Index objects) {
    int bits = 2;
    while (Index{1} << bits < 3 * objects) ++bits;
    return bits;
  }

  METRIKOS_INLINE Groups(Group* slots, Index objects) : slots_(slots), bits_(bits_for(objects)) {
    for (Index i = 0; i < Index{1} << bits_; ++i) slots[i] = {};
  }

  METRIKOS_INLINE Group& operator[](std::int32_t label) const {
    return find(label, first_slot(label));
  }

  METRIKOS_INLINE std::uint32_t first_slot(std::int32_t label) const {
    return label_key(label) * 0x9e3779b9 >> (32 - bits_);
  }

  METRIKOS_INLINE Group& find(std::int32_t label, std::uint32_t slot) const {
    std::uint32_t const key = label_key(label);
    // One rare branch, where "free or the same" would be two that are hard to predict.
    while (lesser(slots_[slot].label_key, slots_[slot].label_key ^ key) != 0) {
      slot = (slot + 1) & ((1U << bits_) - 1);
    }
    slots_[slot].label_key = key;
    return slots_[slot];
  }

 private:
  Group* slots_;
  int bits_;
};

/// A detection whose image has truths of its class.
struct Contender {
  std::int32_t detection;
  std::uint32_t first_truth;
  std::uint32_t truths;
};

/// The arrays that matching one image needs. A thread reuses them from image to image.
struct Workspace {
  /// How far past the last truth a vector may reach.
  static constexpr Index overrun = 4;

  // As given.
  double* scores;
  double* boxes;
  double* areas;
  std::int64_t* labels;
  double* truth_boxes;
  double* truth_areas;
  double* truth_crowds;
  double* truth_ignored;
  std::int64_t* truth_labels;

  std::uint64_t* ranges;
  Contender* contenders;
  std::int32_t* order;
  std::int32_t* spare;
  Group* groups;

  // The truths by class.
  BoxColumns placed;
  std::int32_t* sources;  // their places as given
  Lanes* uncounted;
  Lanes* taken;
  Lanes* within_reach;
  double* similarities;
  std::int32_t* candidates;
  std::int32_t* tree_places;
  Extent* tree_nodes;

  Index words = 0;

  /// Without `memory` it only counts the words.
  METRIKOS_INLINE Workspace(std::uint64_t* memory, Index detections, Index truths, Index listed) {
    carve(memory, scores, detections);
    carve(memory, boxes, 4 * detections);
    carve(memory, areas, detections);
    carve(memory, labels, detections);
    carve(memory, truth_boxes, 4 * truths);
    carve(memory, truth_areas, truths);
    carve(memory, truth_crowds, truths);
    carve(memory, truth_ignored, truths);
    carve(memory, sources, truths);
    carve(memory, truth_labels, truths);
    carve(memory, ranges, detections);
    carve(memory, contenders, detections);
    carve(memory, order, greater(detections, truths));
    carve(memory, spare, greater(detections, truths));
    carve(memory, groups, Index{1} << Groups::bits_for(detections + truths + listed));
    carve(memory, placed.left, truths + overrun);
    carve(memory, placed.top, truths + overrun);
    carve(memory, placed.right, truths + overrun);
    carve(memory, placed.bottom, truths + overrun);
    carve(memory, placed.area, truths + overrun);
    carve(memory, uncounted, truths);
    carve(memory, taken, truths);
    carve(memory, within_reach, truths);
    carve(memory, similarities, truths + overrun);
    carve(memory, candidates, truths);
    Index const in_trees = truths < Neighbours::fewest ? 0 : truths;
    carve(memory, tree_places, in_trees);
    carve(memory, tree_nodes, in_trees / 2);
  }

  METRIKOS_INLINE Neighbours neighbours(Index first_truth, Index truths) const {
    return {tree_places, tree_nodes, first_truth, truths};
  }

 private:
  template <class T>
  METRIKOS_INLINE void carve(std::uint64_t* memory, T*& array, Index count) {
    array = memory != nullptr ? reinterpret_cast<T*>(memory + words) : nullptr;
    words += divide_up(count * Index(sizeof(T)), sizeof *memory);
  }
};

}  // namespace metrikos::detection
