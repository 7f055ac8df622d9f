#include "metrics/src/streaming/ambiguity.hpp"

#include <fmt/ranges.h>

namespace metrikos::streaming {
namespace {

constexpr Questions which_class_axis = 1;
constexpr Questions labels_or_one_hot = 2;
/// Whether axis 1 holds classes. Masks of up to three axes are what segmentation expects.
constexpr Questions task_of_table = 4;
constexpr Questions task_of_volume = 8;
constexpr Questions which_vector_axis(int input) { return 16U << input; }

/// What one batch does to a question.
struct Verdict {
  bool applies = false;
  std::string doubt{};  // empty if there is one reading
};

/// Another axis of the same length, or -1. Scores lose their axis, so there the axes in between
/// must have that length too, or the target would not fit.
int twin_of(Array const& preds, int axis, bool only_neighbours) {
  for (int other = 0; other < preds.rank(); ++other) {
    bool const within_reach = !only_neighbours || std::abs(other - axis) == 1;
    if (other != axis && within_reach && preds.extent(other) == preds.extent(axis)) return other;
  }
  return -1;
}

Verdict judge_class_axis(Reading const& reading, Alignment const& samples, Inputs const& inputs) {
  Array const& preds = inputs.preds;
  int const axis = samples.class_axis >= 0 ? samples.class_axis : samples.label_axis;
  if (axis < 0) return {};
  bool const loses_axis = samples.class_axis >= 0 && !reading.one_hot;
  bool const target_shows_it =
      loses_axis && inputs.target.rank() >= preds.rank() && inputs.target.extent(axis) == 1;
  int const twin = twin_of(preds, axis, loses_axis);
  if (twin < 0 || target_shows_it || inputs.class_axis || preds.extent(axis) == 1) return {true};
  return {true,
          fmt::format("preds has the shape {}, so its {} {} could be on axis {} or on axis {}. Set "
                      "{} to the one that is meant",
                      preds.shape_text(), preds.extent(axis), reading.classes_option, axis, twin,
                      reading.class_axis_option())};
}

Verdict judge_one_hot(Reading const& reading, Alignment const& samples, Inputs const& inputs) {
  if (reading.scores != Reading::or_labels || samples.class_axis >= 0) return {};
  bool const is_column = inputs.preds.rank() < 2 || inputs.preds.extent(0) == inputs.preds.size();
  for (int axis = 0; axis < inputs.preds.rank() && !is_column; ++axis) {
    if (inputs.preds.extent(axis) != reading.classes || inputs.class_axis.value_or(axis) != axis)
      continue;
    return {true,
            fmt::format("preds and target have the shape {}, whose axis {} could hold the {} "
                        "classes. If the target is one-hot, set one_hot to true and class_axis to "
                        "{}; if both are maps of labels, set one_hot to false",
                        inputs.preds.shape_text(), axis, reading.classes, axis)};
  }
  return {true};
}

Verdict judge_task(Questions open, Alignment const& samples, Inputs const& inputs) {
  bool const asked = (open & (samples.rank < 4 ? task_of_table : task_of_volume)) != 0;
  if (!asked || samples.rank < 2 || samples.extent[1] == 1 || samples.group_stride[1] != 0)
    return {true};
  return {true, fmt::format(
                    "preds and target both have the shape {}, whose axis 1 could hold classes. "
                    "Set task to multilabel if they are labels of their own, or to binary to pool "
                    "all values. For a one-hot target set classes and one_hot, and for label maps "
                    "set classes",
                    inputs.preds.shape_text())};
}

Verdict judge_vector(Alignment const& samples, int input, Inputs const& inputs) {
  Array const& vector = inputs[input];
  if (!samples.used[input] || vector.rank() != 1 || vector.size() == 1) return {};
  auto const shape_along = [&](int axis) {
    std::vector<Index> shape(samples.rank, 1);
    shape[axis] = vector.size();
    return shape;
  };
  for (int axis = samples.rank - 1; axis > 0; --axis) {
    if (samples.extent[axis] != vector.size()) continue;
    return {true, fmt::format("{} has the shape {}, which fits axis 0 and axis {} of the samples' "
                              "[{}]. Give it the shape {} or {}",
                              Inputs::names[input], vector.shape_text(), axis,
                              fmt::join(samples.extent, samples.extent + samples.rank, ", "),
                              shape_along(0), shape_along(axis))};
  }
  return {true};
}

}  // namespace

Questions open_questions(MetricInfo const& metric, Options const& stated) {
  Questions open = 0;
  for (int input = weights; input < Inputs::count; ++input) open |= which_vector_axis(input);
  if (!stated.class_axis && !stated.member_axis) open |= which_class_axis;
  if (!stated.one_hot) open |= labels_or_one_hot;
  if (metric.option("task") != nullptr && !stated.task && !stated.classes) {
    open |= task_of_volume | (metric.family == "segmentation" ? 0 : task_of_table);
  }
  return open;
}

Questions settle(Questions open, Reading const& reading, Alignment const& samples,
                 Inputs const& inputs) {
  if (inputs.preds.size() == 0) return open;
  auto const ask = [&open](Questions question, auto const& judge) {
    if ((open & question) == 0) return;
    Verdict const verdict = judge();
    if (!verdict.doubt.empty()) throw InputError(verdict.doubt);
    if (verdict.applies) open &= ~question;
  };
  ask(task_of_table | task_of_volume, [&] { return judge_task(open, samples, inputs); });
  ask(labels_or_one_hot, [&] { return judge_one_hot(reading, samples, inputs); });
  ask(which_class_axis, [&] { return judge_class_axis(reading, samples, inputs); });
  for (int input = weights; input < Inputs::count; ++input) {
    ask(which_vector_axis(input), [&] { return judge_vector(samples, input, inputs); });
  }
  return open;
}

}  // namespace metrikos::streaming
