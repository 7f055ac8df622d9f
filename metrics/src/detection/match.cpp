#include "metrics/src/detection/match.hpp"

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "metrics/src/detection/batch.hpp"

namespace metrikos::detection {
namespace {

std::vector<Index> checked_offsets(char const* side, Array const& given) {
  if (given.rank() != 1 || given.size() == 0 || is_floating(given.type()) ||
      given.memory() != Memory::host) {
    throw InputError(fmt::format(
        "{}.offsets must be integers in host memory, one more than there are images", side));
  }
  std::vector<Index> offsets(given.size());
  Reader(given).read(0, given.size(), offsets.data());
  if (offsets[0] != 0) {
    throw InputError(fmt::format("{}.offsets starts at {}, not at 0", side, offsets[0]));
  }
  for (std::size_t image = 0; image + 1 < offsets.size(); ++image) {
    if (offsets[image + 1] < offsets[image]) {
      throw InputError(fmt::format("{}.offsets falls after image {}", side, image));
    }
    if (Index const count = offsets[image + 1] - offsets[image]; count > most_objects_per_image) {
      throw InputError(fmt::format("image {} has {} {}, and the limit is {}", image, count, side,
                                   most_objects_per_image));
    }
  }
  return offsets;
}

std::vector<Index> offsets_of_all(char const* side, Array const& given, Index images) {
  std::vector<Index> offsets = checked_offsets(side, given);
  if (std::ssize(offsets) - 1 == images) return offsets;
  throw InputError(fmt::format("the detections are of {} images, and the {} of {}", images, side,
                               offsets.size() - 1));
}

Subset subset_of(Staging& staging, std::optional<std::vector<std::int64_t>> const& values) {
  if (!values) return {false, {}};
  return {true, staging.reachable(*values)};
}

/// Also adds the length of the longest list to `most_listed`.
LabelLists lists_of(CheckedBatch& batch, char const* name, ImageLabels const& lists) {
  if (!lists.offsets.given()) return {};
  if (!batch.options.lvis) throw InputError(fmt::format("{} needs the option lvis", name));
  auto const offsets = offsets_of_all(name, lists.offsets, std::ssize(batch.truth_offsets) - 1);
  Index longest = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i)
    longest = greater(longest, offsets[i] - offsets[i - 1]);
  batch.most_listed += longest;
  return {batch.staging.copy_of(offsets).data, batch.rows_of(name, lists.labels, offsets.back())};
}

void read_inputs(CheckedBatch& batch, Array const& image_ids) {
  Index const images = std::ssize(batch.detection_offsets) - 1;
  if (batch.options.image_ids && images > 0 && !image_ids.given()) {
    throw InputError("the option image_ids chooses images by id, so update needs their ids");
  }
  auto const optional = [&](char const* name, Array const& array, Index rows) {
    return array.given() ? batch.rows_of(name, array, rows) : Reader();
  };
  Index const detections = batch.detection_count();
  Index const truths = batch.truth_count();
  Matching& matching = batch.matching;
  matching.detections.offsets = batch.staging.reachable(batch.detection_offsets).data;
  matching.detections.labels =
      batch.rows_of("detections.labels", batch.detections.labels, detections);
  matching.detections.areas = optional("detections.areas", batch.detections.areas, detections);
  matching.scores = batch.rows_of("detections.scores", batch.detections.scores, detections);
  matching.truths.offsets = batch.staging.reachable(batch.truth_offsets).data;
  matching.truths.labels = batch.rows_of("truths.labels", batch.truths.labels, truths);
  matching.truths.areas = optional("truths.areas", batch.truths.areas, truths);
  matching.crowds = optional("truths.crowds", batch.truths.crowds, truths);
  matching.ignored = optional("truths.ignored", batch.truths.ignored, truths);
  matching.image_ids = optional("image_ids", image_ids, images);

  matching.absent = lists_of(batch, "truths.absent", batch.truths.absent);
  matching.incomplete = lists_of(batch, "truths.incomplete", batch.truths.incomplete);
}

void set_rules(Matching& matching, Staging& staging, DetectionOptions const& options) {
  matching.detections.box_format = options.box_format;
  matching.truths.box_format = options.truth_box_format.value();
  matching.block_count = block_count(options);
  matching.cap = options.max_detections.back();
  matching.class_agnostic = options.class_agnostic;
  matching.federated = options.lvis;
  matching.scored_images = subset_of(staging, options.image_ids);
  matching.scored_classes = subset_of(staging, options.classes);
  matching.blame_rules = blame_rules(options);
}

void make_room(CheckedBatch& batch, State::Batch& additions, State const& state) {
  Matching& matching = batch.matching;
  matching.first_key = additions.add_keys(std::ssize(batch.detection_offsets) - 1);
  matching.detections.first_row =
      additions.add_keyed_rows(detection_table, batch.detection_count());
  matching.truths.first_row = additions.add_keyed_rows(truth_table, batch.truth_count());
  matching.keys = state.keys().data;
  matching.detection_rows = detection_rows(state);
  matching.truth_rows = truth_rows(state);
  if (batch.options.explain) matching.blame_rows = blame_rows(state);
  matching.faults = additions.faults();
}

void match_shapes(CheckedBatch& batch) {
  switch (batch.options.iou_type) {
    case IouType::bbox:
      return match_boxes(batch);
    case IouType::segm:
      return match_masks(batch);
    case IouType::keypoints:
      return match_keypoints(batch);
  }
}

}  // namespace

Reader CheckedBatch::rows_of(char const* name, Array const& array, Index rows, Index width) const {
  bool const flat = array.rank() == 1 && array.size() == rows * width;
  bool const table = array.rank() == 2 && array.extent(0) == rows && array.extent(1) == width;
  if (!flat && !table && (rows > 0 || array.size() > 0)) {
    throw InputError(fmt::format("{} has the shape {}, and the offsets call for [{}{}]", name,
                                 array.shape_text(), rows,
                                 width > 1 ? fmt::format(", {}", width) : ""));
  }
  return Reader(staging.reachable(array), width);
}

// Tasks have about equal numbers of objects, and each has room for its largest image.
Index CheckedBatch::plan_tasks(Index first_image, Index end_image) {
  auto const work_before = [&](Index image) {
    return detection_offsets[image] + truth_offsets[image] + image;
  };
  Index const work = work_before(end_image) - work_before(first_image);
  Index const share = greater<Index>(work / task_count(executor), 64);
  std::vector<MatchTask> tasks{{first_image, 0}};
  for (Index image = first_image; image < end_image;) {
    Index most_detections = 0;
    Index most_truths = 0;
    for (Index const end = work_before(image) + share;
         image < end_image && work_before(image) < end; ++image) {
      most_detections =
          greater(most_detections, detection_offsets[image + 1] - detection_offsets[image]);
      most_truths = greater(most_truths, truth_offsets[image + 1] - truth_offsets[image]);
    }
    constexpr Index cache_line_words = 8;
    Index const words =
        Workspace(nullptr, most_detections, most_truths, most_listed).words + cache_line_words;
    tasks.push_back({image, tasks.back().workspace + words});
  }
  matching.tasks = staging.copy_of(tasks).data;
  matching.workspaces = staging.scratch<std::uint64_t>(tasks.back().workspace);
  return std::ssize(tasks) - 1;
}

void add_matches(Executor executor, State& state, DetectionOptions const& options,
                 Detections const& detections, Truths const& truths, Array const& image_ids) {
  state.update(executor, [&](State::Batch& additions) {
    Region const region("metrikos::map::update");
    std::vector<Index> offsets = checked_offsets("detections", detections.offsets);
    std::vector<Index> truth_offsets =
        offsets_of_all("truths", truths.offsets, std::ssize(offsets) - 1);
    CheckedBatch batch{additions.executor(), additions.staging(),     options, detections, truths,
                       std::move(offsets),   std::move(truth_offsets)};
    read_inputs(batch, image_ids);
    set_rules(batch.matching, batch.staging, options);
    make_room(batch, additions, state);
    match_shapes(batch);
    if (!options.explain) return;
    launch("metrikos::map::hash_blame", batch.executor, std::ssize(batch.truth_offsets) - 1,
           HashBlame{batch.matching}, 64);
  });
}

}  // namespace metrikos::detection
