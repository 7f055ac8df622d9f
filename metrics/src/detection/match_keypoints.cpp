#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "metrics/src/detection/batch.hpp"
#include "metrics/src/detection/keypoints.hpp"

namespace metrikos::detection {
namespace {

struct Figure {
  double area;
  double labelled;  // how many of its keypoints are
  double ignored;
};

/// The keypoints of some objects, as doubles: all x of one, then all y, then all visibilities.
struct Skeletons {
  double* values;
  Index count;  // of one object's keypoints
  Index axes;
  Figure* figures;

  METRIKOS_INLINE double* of(Index object) const { return values + object * axes * count; }
};

struct ReadSkeletons {
  Skeletons out;
  Reader points;  // the keypoints of the first object, along the first axis
  Index object_bytes;
  Index axis_bytes;
  Objects objects;
  Reader ignored;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(Index object) const {
    double* const x = out.of(object);
    double const* const y = x + out.count;
    for (Index axis = 0; axis < out.axes; ++axis) {
      Reader own = points;
      own.data = static_cast<char const*>(points.data) + object * object_bytes + axis * axis_bytes;
      own.read(0, out.count, x + axis * out.count);
    }
    bool const is_truth = out.axes == 3;
    Figure figure{};
    double left = x[0];
    double right = left;
    double top = y[0];
    double bottom = top;
    for (Index i = 0; i < out.count; ++i) {
      if (is_truth && !(y[out.count + i] > 0)) continue;
      if (!is_finite(x[i] + y[i])) {
        report(faults, is_truth ? Cause::truth_keypoint : Cause::detection_keypoint, object);
      }
      figure.labelled += 1;
      left = lesser(left, x[i]);
      right = greater(right, x[i]);
      top = lesser(top, y[i]);
      bottom = greater(bottom, y[i]);
    }
    figure.area = given_or(objects.areas, object,
                           is_truth ? box_of(object).area() : (right - left) * (bottom - top));
    figure.ignored = given_or(ignored, object, double(figure.labelled == 0));
    out.figures[object] = figure;
  }

  KOKKOS_FUNCTION Box box_of(Index object) const {
    double values[4];
    objects.boxes.read<4>(object, 1, values);
    return Box::from(values, objects.box_format);
  }
};

struct KeypointSimilarity {
  Skeletons detections;
  Skeletons truths;
  Span<double const> variances;
  BoxFormat truth_box_format;

  METRIKOS_INLINE void operator()(Comparison const& pairs, Workspace const& work) const {
    for (Index place = pairs.begin; place < pairs.end; ++place) {
      Index const truth = pairs.first_truth + work.sources[place];
      Pose const pose{truths.of(truth), variances, truths.figures[truth].labelled,
                      truths.figures[truth].area,
                      Box::from(work.truth_boxes + 4 * work.sources[place], truth_box_format)};
      work.similarities[place] = pose.similarity(detections.of(pairs.detection), pairs.threshold);
    }
  }
};

struct MatchKeypoints {
  Matching matching;
  KeypointSimilarity similarity;

  KOKKOS_FUNCTION void operator()(Index task) const { match_images(matching, similarity, task); }
};

Skeletons read_skeletons(CheckedBatch const& batch, char const* name, Array const& given,
                         Index objects, Index axes, Objects& side, Reader ignored) {
  Index const count = std::ssize(batch.options.sigmas);
  bool const flat = given.rank() == 2 && given.extent(1) == 3 * count;
  bool const nested = given.rank() == 3 && given.extent(1) == count && given.extent(2) >= axes &&
                      given.extent(2) <= 3;
  if ((objects > 0 || given.size() > 0) && !((flat || nested) && given.extent(0) == objects)) {
    throw InputError(fmt::format(
        "{} has the shape {}, and the offsets and the {} sigmas call for [{}, {}, 3]. Another "
        "skeleton needs its own sigmas",
        name, given.shape_text(), count, objects, count));
  }
  Array const points = batch.staging.reachable(given);
  auto const width = Index(size_of(points.type()));
  Reader reader(points);
  reader.row_stride = points.stride(1) * (flat ? 3 : 1);
  Skeletons const skeletons{batch.staging.scratch<double>(objects * axes * count), count, axes,
                            batch.staging.scratch<Figure>(objects + 1)};
  launch("metrikos::map::read_keypoints", batch.executor, objects,
         ReadSkeletons{skeletons, reader, points.stride(0) * width,
                       points.stride(flat ? 1 : 2) * width, side, ignored, batch.matching.faults},
         64);
  side.areas = member_reader<Figure>(&skeletons.figures->area);
  return skeletons;
}

}  // namespace

void match_keypoints(CheckedBatch& batch) {
  Matching& matching = batch.matching;
  matching.truths.boxes = batch.rows_of("truths.boxes", batch.truths.boxes, batch.truth_count(), 4);
  std::vector<double> const variances = variances_of(batch.options.sigmas);
  KeypointSimilarity const similarity{
      read_skeletons(batch, "detections.keypoints", batch.detections.keypoints,
                     batch.detection_count(), 2, matching.detections, {}),
      read_skeletons(batch, "truths.keypoints", batch.truths.keypoints, batch.truth_count(), 3,
                     matching.truths, matching.ignored),
      batch.staging.reachable(variances), matching.truths.box_format};
  matching.ignored = member_reader<Figure>(&similarity.truths.figures->ignored);
  batch.match(MatchKeypoints{{}, similarity}, 0, batch.image_count());
}

}  // namespace metrikos::detection
