#include "metrics/src/streaming/feed.hpp"

#include <algorithm>
#include <limits>

#include <fmt/ranges.h>

#include "core/src/lanes.hpp"
#include "core/src/serial_sort.hpp"

namespace metrikos::streaming {
namespace {

constexpr Index long_enough = 32;  // for a loop over a tile

struct Axes {
  Axis items[Array::max_rank + 1];
  int count = 0;
};

bool continues(Axis const& inner, Axis const& outer) {
  for (int operand = 0; operand < operand_count; ++operand) {
    if (outer.stride[operand] != inner.stride[operand] * inner.extent) return false;
  }
  return true;
}

/// The axes in the memory order of preds, joined where all inputs allow.
Axes walking_order(Alignment const& samples, Inputs const& inputs, Feed& feed) {
  struct Ranked {
    int axis;
    Index distance;
    Index row_major;
  } ranked[Array::max_rank];
  int count = 0;
  Index row_major = 1;
  for (int axis = samples.rank - 1; axis >= 0; row_major *= samples.extent[axis--]) {
    bool const documents = samples.whole_rows && axis == samples.rank - 1;
    if (samples.extent[axis] == 1 && !documents) continue;
    Index const distance = std::abs(inputs.preds.stride(samples.axis[preds][axis]));
    ranked[count++] = {axis, documents ? -1 : distance, row_major};
  }
  insertion_sort(ranked, ranked, count, [](auto& a, auto& b) { return a.distance < b.distance; });

  Axes axes;
  feed.place_count = count;
  feed.sample_count = 1;
  for (int i = 0; i < count; ++i) {
    int const axis = ranked[i].axis;
    Axis next{samples.extent[axis], {}};
    for (int input = 0; input < Inputs::count; ++input) {
      if (samples.axis[input][axis] >= 0) {
        next.stride[input] = inputs[input].stride(samples.axis[input][axis]);
      }
    }
    next.stride[group] = samples.group_stride[axis];
    next.stride[order] = feed.sample_count;
    feed.places[i] = {next.extent, ranked[i].row_major};
    feed.sample_count *= next.extent;
    if (axes.count > int(samples.whole_rows) && continues(axes.items[axes.count - 1], next)) {
      axes.items[axes.count - 1].extent *= next.extent;
    } else {
      axes.items[axes.count++] = next;
    }
  }
  return axes;
}

/// The nearest axis that is long enough to be worth a tile, else the longest. None is a kept one.
int choose_tile_axis(Axes& axes) {
  int best = -1;
  for (int i = 0; i < axes.count && (best < 0 || axes.items[best].extent < long_enough); ++i) {
    if (axes.items[i].stride[group] != 0) continue;
    if (best < 0 || axes.items[i].extent > axes.items[best].extent) best = i;
  }
  if (best >= 0) return best;
  axes.items[axes.count] = {1, {}};
  return axes.count++;
}

/// Lets tiles run on through short rows, where only inputs such as broadcast weights do not.
void join_rows(Axes& axes, int axis, Feed& feed) {
  if (axis + 1 == axes.count) return;
  Axis& row = axes.items[axis];
  Axis const& next = axes.items[axis + 1];
  auto const jump = [&](int operand) {
    return next.stride[operand] - row.stride[operand] * row.extent;
  };
  if (row.extent < long_enough || row.extent >= host_tile_size || jump(preds) != 0 ||
      jump(group) != 0 || jump(order) != 0) {
    return;
  }
  for (int input = 0; input < Inputs::count; ++input) feed.row_jump[input] = jump(input);
  feed.row_length = row.extent;
  row.extent *= next.extent;
  std::shift_left(axes.items + axis + 1, axes.items + axes.count--, 1);
}

std::string_view rule_text(Rule rule) {
  constexpr std::array texts{"a number",
                             "a finite number",
                             "a logit: below infinity, and finite for some class",
                             "a probability, from 0 to 1. If the scores are logits, set logits",
                             "a finite number that is not negative",
                             "one of the classes",
                             "a whole number",
                             "one-hot: 1 for one class, and 0 for the others"};
  return texts.at(std::size_t(rule));
}

/// For a value that its type cannot carry to the kernels; else none.
template <class From>
std::optional<std::string> complaint_of_type(From value, DType type, Rule rule) {
  if constexpr (std::is_integral_v<From>) {
    if (rule == Rule::label || rule == Rule::whole || !is_nan(convert<double>(value))) return {};
    return fmt::format(
        "is {}, which a double cannot hold. Subtract an offset or, to round it, convert to float64",
        value);
  } else {
    auto const real = double(value);
    if ((rule != Rule::label && rule != Rule::whole) || !is_finite(real) ||
        std::abs(real) < whole_limit<From>) {
      return {};
    }
    return fmt::format("is {}, where {} has no room for each whole number. Keep it as an integer",
                       real, name_of(type));
  }
}

Operand input_of(Fault fault) { return Operand(fault.cause >> 4); }
Rule rule_of(Fault fault) { return Rule(fault.cause & 15); }

}  // namespace

Feed::Feed(Reading const& reading, Alignment const& alignment, Inputs const& inputs,
           State::Batch const& batch)
    : classes(alignment.class_axis < 0 ? 0 : reading.classes),
      class_stride(alignment.class_axis < 0 ? 0 : inputs.preds.stride(alignment.class_axis)),
      one_hot(reading.one_hot),
      target_class_stride(one_hot ? inputs.target.stride(alignment.class_axis) : 0),
      labels(std::int32_t(reading.labels)),
      ignores(reading.ignore_index.has_value()),
      ignore_index(std::int32_t(reading.ignore_index.value_or(0))),
      faults(batch.faults()) {
  Axes axes = walking_order(alignment, inputs, *this);
  for (int input = 0; input < Inputs::count; ++input) {
    data[input] = alignment.used[input] ? inputs[input].data() : nullptr;
    type[input] = inputs[input].type();
    if (alignment.used[input] && data[input] == nullptr && sample_count > 0) {
      throw InputError(fmt::format("{} has a shape but no data", Inputs::names[input]));
    }
  }
  tile_axis = alignment.whole_rows ? 0 : choose_tile_axis(axes);
  if (!alignment.whole_rows) join_rows(axes, tile_axis, *this);
  along = axes.items[tile_axis];

  constexpr Index many_classes = 32;
  by_rows = classes >= many_classes &&
            (along.extent == 1 || std::abs(class_stride) < std::abs(along.stride[preds]));
  Index length = batch.executor().on_host() ? host_tile_size : device_tile_size;
  if (by_rows) length = std::clamp<Index>((1 << 16) / classes, 1, length);
  if (reading.keeps_tiles) length = std::min(length, std::max<Index>(4096 / classes / 16 * 16, 16));
  tile_length = int(length);

  outer_count = axes.count;
  std::copy_n(axes.items, axes.count, outer);
  outer[tile_axis].extent = divide_up(along.extent, length);
  for (Index& stride : outer[tile_axis].stride) stride *= length;
  tiles_together = alignment.whole_rows ? outer[tile_axis].extent : 1;
  tile_count = 1;
  for (int i = 0; i < outer_count; ++i) tile_count *= outer[i].extent;
}

BadValue bad_value(Fault fault, Reading const& reading, Alignment const& alignment,
                   Inputs const& inputs) {
  Operand const input = input_of(fault);
  Array const& array = inputs[input];
  std::vector<Index> position(array.rank());
  Index flat = fault.position;
  if (alignment.class_axis >= 0) {
    if (input == preds) position[alignment.class_axis] = flat % reading.classes;
    flat /= reading.classes;
  }
  for (int axis = alignment.rank - 1; axis >= 0; flat /= alignment.extent[axis--]) {
    int const own = alignment.axis[input][axis];
    if (own >= 0) position[own] = flat % alignment.extent[axis];
  }
  if (rule_of(fault) == Rule::one_hot) {
    return {input, std::move(position),
            fmt::format("is the first of a sample's classes, which must be {}",
                        rule_text(Rule::one_hot))};
  }
  Index offset = 0;
  for (int axis = 0; axis < array.rank(); ++axis) offset += position[axis] * array.stride(axis);
  auto const of_type = with_elements(array.type(), array.data(), [&](auto const* data) {
    return complaint_of_type(data[offset], array.type(), rule_of(fault));
  });
  if (of_type) return {input, std::move(position), *of_type};
  double value = 0;
  load({array.data(), array.type(), offset, 0}, 1, &value);

  std::string const shown = is_nan(value)                    ? "NaN"
                            : array.type() == DType::float32 ? fmt::format("{}", float(value))
                                                             : fmt::format("{}", value);
  std::string rule(rule_text(rule_of(fault)));
  if (rule_of(fault) == Rule::label) {
    rule = reading.labels == 2 && reading.classes == 0
               ? "0 or 1"
               : fmt::format("a class from 0 to {}", reading.labels - 1);
    if (reading.classes == 0 && reading.lanes == 0 && value > 1)
      rule += ". For more classes, set classes";
    if (reading.classes == 2 && input == preds)
      rule += ". If it is the score of class 1, set task to binary";
  } else if (is_nan(value)) {
    rule = rule_text(Rule::number);
  } else if (rule_of(fault) == Rule::probability && reading.classes == 0 && value > 1) {
    rule += "; if they are labels, set classes";
  }
  return {input, std::move(position), fmt::format("is {}, and must be {}", shown, rule)};
}

std::string describe(Fault fault) {
  return fmt::format("{} must be {}; it is not at element {} of preds, in row-major order",
                     Inputs::names.at(input_of(fault)), rule_text(rule_of(fault)), fault.position);
}

}  // namespace metrikos::streaming
