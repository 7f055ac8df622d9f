#include "io/src/coco/metric_input.hpp"

#include <algorithm>
#include <cstddef>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "metrics/src/detection/box.hpp"
#include "metrics/src/detection/mask/encoded.hpp"

namespace metrikos::coco {
namespace {

template <class T>
Array field(ImageBatch const& batch, std::size_t offset, Index width = 1) {
  if (batch.size() == 0) return {};
  return {reinterpret_cast<char const*>(batch.rows) + offset,
          dtype_of<T>(),
          {batch.size(), width},
          Memory::host,
          {sizeof(Record) / sizeof(T), 1}};
}

template <class Value>
auto for_each_row(Index count, Value const& value) {
  std::vector<decltype(value(0))> values;
  values.reserve(count);
  for (Index row = 0; row < count; ++row) values.push_back(value(row));
  return values;
}

std::vector<EncodedMask> masks_of(ImageBatch const& batch, Index count) {
  return for_each_row(count, [&](Index row) {
    __builtin_prefetch(batch.shapes[std::min(row + 16, count - 1)]);
    return batch.shapes[row]->mask();
  });
}

Array keypoints_of(ImageBatch const& batch, Index count, Index axes, Vector<double>& out) {
  constexpr Index slice = 256;
  Index const width = count * axes;
  out.resize(batch.size() * width);
  run_on_host("metrikos::coco::keypoints", divide_up(batch.size(), slice), [&](Index part) {
    for (Index row = part * slice; row < std::min((part + 1) * slice, batch.size()); ++row) {
      Shape const& shape = *batch.shapes[row];
      std::copy_n(shape.word(shape.keypoints_place), width, out.data() + row * width);
    }
  });
  return {out.data(), DType::float64, {batch.size(), count, axes}};
}

}  // namespace

MetricInput::Lists MetricInput::lists_of(std::vector<Index> const& images,
                                         std::vector<IdCode> LvisLists::* list) const {
  Lists lists;
  for (Index const image : images) {
    for (IdCode const id : *context_.truth.images.entries[image].lvis.*list) {
      lists.labels.push_back(std::int32_t(context_.truth.categories.places[id]));
    }
    lists.offsets.push_back(std::ssize(lists.labels));
  }
  return lists;
}

void MetricInput::refuse_bad_mask(Side side, ImageBatch const& batch,
                                  ImageBatch const& truths) const {
  mask::OutlineBudget outlines;
  for (Index row = 0, image = 0; row < batch.size(); ++row) {
    for (; row >= batch.offsets[image + 1]; ++image) outlines = {};
    Record const& record = batch.rows[row];
    auto const refuse = [&](std::string const& what) {
      throw InputError(fmt::format(
          "{}: {} has {}",
          side == Side::truths ? context_.truth.file : context_.result_files[record.origin],
          record_name(side, batch.shapes[row]->index, record), what));
    };
    EncodedMask const own = batch.shapes[row]->mask();
    Index const room = mask::room_for(own);
    if (room == mask::damaged) refuse(mask::bad_polygon);
    if (!outlines.spend(own, room)) refuse(mask::long_outlines);
    Vector<mask::Boundary> const boundaries(Executor::host(), room);
    if (mask::decode(own, boundaries.span()) == mask::damaged) refuse(mask::bad_runs);
    if (truths.offsets[image] == truths.offsets[image + 1]) continue;
    Shape const& first = *truths.shapes[truths.offsets[image]];
    if (own.height != first.height || own.width != first.width) {
      refuse(mask::other_size(own.height, own.width, "another in its image", first.height,
                              first.width));
    }
  }
}

void MetricInput::update(MeanAveragePrecision& metric, std::vector<Index> const& images,
                         ImageBatch const& detections, ImageBatch const& truths) {
  DetectionOptions const& options = metric.options();
  bool const has_masks = options.iou_type == IouType::segm;
  bool const has_keypoints = options.iou_type == IouType::keypoints;

  // As on COCO's server, a detection's box decides its area range wherever it has one.
  auto const areas =
      for_each_row(has_masks || has_keypoints ? detections.size() : 0, [&](Index row) {
        return detection::Box::from(detections.rows[row].box, options.box_format).clamped().area();
      });
  auto const ignored =
      for_each_row(has_keypoints || options.lvis ? truths.size() : 0, [&](Index row) {
        return char(has_keypoints ? truths.shapes[row]->unlabelled : truths.rows[row].ignore != 0);
      });
  auto const detection_masks = masks_of(detections, has_masks ? detections.size() : 0);
  auto const truth_masks = masks_of(truths, has_masks ? truths.size() : 0);
  Detections found{.offsets = detections.offsets,
                   .boxes = field<double>(detections, offsetof(Record, box), 4),
                   .scores = field<double>(detections, offsetof(Record, value)),
                   .labels = field<std::int32_t>(detections, offsetof(Record, label)),
                   .areas = areas.empty() ? Array() : areas,
                   .encoded_masks = detection_masks};
  Truths known{.offsets = truths.offsets,
               .boxes = field<double>(truths, offsetof(Record, box), 4),
               .labels = field<std::int32_t>(truths, offsetof(Record, label)),
               .areas = field<double>(truths, offsetof(Record, value)),
               .crowds = options.lvis ? Array() : field<bool>(truths, offsetof(Record, crowd)),
               .ignored = ignored.empty() ? Array() : ignored,
               .encoded_masks = truth_masks};
  if (has_keypoints) {
    found.keypoints = keypoints_of(detections, std::ssize(options.sigmas), 2, detection_points_);
    known.keypoints = keypoints_of(truths, std::ssize(options.sigmas), 3, truth_points_);
  }
  Lists absent;
  Lists incomplete;
  if (options.lvis) {
    absent = lists_of(images, &LvisLists::absent);
    incomplete = lists_of(images, &LvisLists::incomplete);
    known.absent = {absent.offsets, absent.labels};
    known.incomplete = {incomplete.offsets, incomplete.labels};
  }
  try {
    metric.update(found, known, images);
    if (has_masks) metric.wait();  // only the kernels check run lengths
  } catch (InputError const&) {
    if (!has_masks) throw;
    refuse_bad_mask(Side::truths, truths, truths);
    refuse_bad_mask(Side::detections, detections, truths);
    throw;
  }
}

}  // namespace metrikos::coco
