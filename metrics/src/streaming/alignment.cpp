#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

#include "metrics/src/streaming/feed.hpp"

namespace metrikos::streaming {
namespace {

/// -1 if there is no such axis.
int axis_at(Index axis, int rank) {
  return axis < -rank || axis >= rank ? -1 : int(axis < 0 ? axis + rank : axis);
}

std::string shape_of_samples(Alignment const& samples) {
  return fmt::format("[{}]", fmt::join(samples.extent, samples.extent + samples.rank, ", "));
}

int find_class_axis(Reading const& reading, Inputs const& inputs) {
  if (reading.scores == Reading::never) return -1;
  int const axis = axis_at(reading.class_axis, inputs.preds.rank());
  bool const fits = axis >= 0 && inputs.preds.extent(axis) == reading.classes;
  bool const one_more = inputs.preds.rank() > inputs.target.rank();
  if (reading.one_hot) {
    if (fits && inputs.preds.rank() == inputs.target.rank() &&
        inputs.target.extent(axis) == reading.classes) {
      return axis;
    }
    throw InputError(
        fmt::format("preds has the shape {}, and target {}. With one_hot, both must have the {} "
                    "classes on axis {}",
                    inputs.preds.shape_text(), inputs.target.shape_text(), reading.classes,
                    reading.class_axis));
  }
  bool const same_size = inputs.preds.size() == inputs.target.size();
  bool const could_be_labels = reading.scores == Reading::or_labels && same_size;
  if (could_be_labels && inputs.preds.size() > 0) return -1;
  if (fits && (one_more || inputs.target.extent(axis) == 1)) return axis;
  if (could_be_labels) return -1;
  throw InputError(fmt::format(
      "preds has the shape {}, and target {}. With {} = {}, preds must have the target's shape {}"
      "with an axis of that length added as axis {}{}",
      inputs.preds.shape_text(), inputs.target.shape_text(), reading.classes_option,
      reading.classes, reading.scores == Reading::or_labels ? "or that " : "", reading.class_axis,
      same_size && reading.labels > 0 ? ". If the target is one-hot, set one_hot" : ""));
}

void check_named_class_axis(Reading const& reading, int axis, Inputs const& inputs) {
  if (axis < 0 || inputs.class_axis.value_or(axis) == axis) return;
  throw InputError(fmt::format("the {} of preds are on its axis {}, and {} is {}",
                               reading.classes_option, *inputs.class_axis,
                               reading.class_axis_option(), axis));
}

/// False if the input does not fit the samples.
bool align(Alignment& samples, Reading const& reading, int input, Inputs const& inputs) {
  Array const& array = inputs[input];
  bool const has_classes = input == target && reading.one_hot;
  int own[Array::max_rank]{};
  int rank = 0;
  for (int axis = 0; axis < array.rank(); ++axis) {
    bool const hollow = axis == samples.class_axis && array.rank() > samples.rank;
    if (!hollow || (array.extent(axis) != 1 && !has_classes)) own[rank++] = axis;
  }
  while (rank > samples.rank && array.extent(own[rank - 1]) == 1) --rank;
  if (rank > samples.rank) return false;

  bool const from_first = input == target || rank == 1 || inputs.broadcast_from_first_axis;
  int const first = from_first ? 0 : samples.rank - rank;
  for (int axis = 0; axis < samples.rank; ++axis) {
    bool const present = axis >= first && axis < first + rank;
    Index const extent = present ? array.extent(own[axis - first]) : 1;
    if (extent != samples.extent[axis] && (extent != 1 || input == target)) return false;
    if (extent != 1) samples.axis[input][axis] = std::int16_t(own[axis - first]);
  }
  return true;
}

[[noreturn]] void refuse_shape(Alignment const& samples, Reading const& reading, int input,
                               Inputs const& inputs) {
  std::string const shape = inputs[input].shape_text();
  if (input == target) {
    bool const scores = reading.labels > 0 && inputs.preds.rank() > inputs.target.rank();
    throw InputError(fmt::format(
        "target has the shape {}, and preds, of the shape {}, calls for {}{}", shape,
        inputs.preds.shape_text(), shape_of_samples(samples),
        scores && reading.classes == 0 ? ". If preds has a score for each class, set classes"
                                       : ""));
  }
  throw InputError(fmt::format(
      "{} has the shape {}, which does not broadcast to the samples' {}{}", Inputs::names[input],
      shape, shape_of_samples(samples),
      inputs[input].rank() == 1 && samples.rank > 1
          ? ". A vector runs along the first axis; for another, give it axes of length 1"
      : inputs.broadcast_from_first_axis
          ? ". Its axes line up with their first ones; to skip one, give it an axis of length 1"
          : ""));
}

void place_groups(Alignment& samples, Reading const& reading) {
  Index stride = 1;
  for (auto kept = reading.kept.rbegin(); kept != reading.kept.rend(); ++kept) {
    int const axis = axis_at(kept->axis, samples.rank);
    if (axis < 0 || samples.extent[axis] != kept->extent) {
      throw InputError(fmt::format("the samples have the shape {}, and {} calls for {} on axis {}",
                                   shape_of_samples(samples), kept->option, kept->extent,
                                   kept->axis));
    }
    if (samples.group_stride[axis] != 0) {
      throw InputError(fmt::format("keep_axes has axis {}, which is kept already", kept->axis));
    }
    samples.group_stride[axis] = stride;
    stride *= kept->extent;
  }
}

}  // namespace

Reading::Reading(Options const& options) : ignore_index(options.ignore_index) {
  if (options.keep_axes.size() != options.keep_shape.size()) {
    throw InputError("keep_shape must give the extent of each axis in keep_axes");
  }
  for (std::size_t i = 0; i < options.keep_axes.size(); ++i) {
    kept.push_back({options.keep_axes[i], options.keep_shape[i], "keep_shape"});
  }
}

void Reading::add_lanes(KeptAxis axis) {
  lanes = axis.extent;
  kept.push_back(std::move(axis));
}

Index Reading::group_count() const {
  constexpr Index most = Index{1} << 28;
  Index count = 1;
  for (KeptAxis const& axis : kept) {
    count *= axis.extent;
    if (count > most) throw InputError(fmt::format("at most {} elements can be kept", most));
  }
  return count;
}

Alignment::Alignment(Reading const& reading, bool reads_target, Inputs const& inputs) {
  std::memset(axis, -1, sizeof axis);
  used[preds] = true;
  used[target] = reads_target;
  used[weights] = inputs.weights.given();
  used[mask] = inputs.mask.given();
  used[queries] = reading.rows_are_queries && inputs.queries.given();
  used[climatology] = reading.anomalies;
  for (int input = 0; input < Inputs::count; ++input) {
    if (!used[input] || inputs[input].given()) continue;
    throw InputError(fmt::format("the input {} is missing", Inputs::names[input]));
  }

  class_axis = find_class_axis(reading, inputs);
  for (int own = 0; own < inputs.preds.rank(); ++own) {
    if (own == class_axis) continue;
    axis[preds][rank] = std::int16_t(own);
    extent[rank++] = inputs.preds.extent(own);
  }
  for (int input = target; input < Inputs::count; ++input) {
    if (used[input] && !align(*this, reading, input, inputs))
      refuse_shape(*this, reading, input, inputs);
  }
  place_groups(*this, reading);
  if (reading.labels > 0 && reading.lanes > 0) label_axis = axis_at(reading.kept.back().axis, rank);
  check_named_class_axis(reading, std::max(class_axis, label_axis), inputs);

  whole_rows = reading.rows_are_queries && !used[queries];
  if (whole_rows && rank < 2) {
    throw InputError(fmt::format(
        "preds has the shape {}. Give it one row for each query, or give the input queries",
        inputs.preds.shape_text()));
  }
  if (reading.refuses_tables && reading.kept.empty() && rank == 2 && extent[1] > 1) {
    throw InputError(fmt::format(
        "preds has the shape {}. Set outputs to {} to average the results of its columns, or to 1 "
        "to pool all values",
        inputs.preds.shape_text(), extent[1]));
  }
}

}  // namespace metrikos::streaming
