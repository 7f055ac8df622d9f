#include "metrics/src/detection/batch.hpp"

namespace metrikos::detection {
namespace {

struct BoxSimilarity {
  METRIKOS_INLINE static Extent extent_of(Comparison const& pairs) {
    Box const& box = pairs.box;
    return {box.x, box.y, box.x + box.width, box.y + box.height};
  }
  METRIKOS_INLINE static Extent extent_of(Index /*first_truth*/, Index place,
                                          Workspace const& work) {
    BoxColumns const& all = work.placed;
    return {all.left[place], all.top[place], all.right[place], all.bottom[place]};
  }

  METRIKOS_INLINE void operator()(Comparison const& pairs, Workspace const& work) const {
    // Whole vectors, so that the usual group of a few truths takes one step and no remainder.
    for (Index first = pairs.begin; first < pairs.end; first += Workspace::overrun) {
      METRIKOS_INDEPENDENT
      for (Index i = 0; i < Workspace::overrun; ++i) {
        work.similarities[first + i] = overlap(pairs.box, work.placed, first + i);
      }
    }
  }
};

METRIKOS_VECTORISED void match_box_images(Matching const& matching, Index task) {
  match_images(matching, BoxSimilarity{}, task);
}

struct MatchBoxes {
  Matching matching;

  KOKKOS_FUNCTION void operator()(Index task) const { match_box_images(matching, task); }
};

}  // namespace

void match_boxes(CheckedBatch& batch) {
  batch.matching.detections.boxes =
      batch.rows_of("detections.boxes", batch.detections.boxes, batch.detection_count(), 4);
  batch.matching.truths.boxes =
      batch.rows_of("truths.boxes", batch.truths.boxes, batch.truth_count(), 4);
  batch.match(MatchBoxes{}, 0, batch.image_count());
}

}  // namespace metrikos::detection
