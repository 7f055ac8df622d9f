#pragma once

#include <optional>
#include <string>
#include <vector>

#include <metrikos/collection.hpp>

#include "core/src/state.hpp"

// From a batch's arrays to tiles of samples. Shapes, broadcasting, kept axes and memory order are
// all settled here, on the host, for every statistic.

namespace metrikos::streaming {

/// What advances along the axes of the samples: the inputs, and two numberings.
enum Operand : std::uint8_t {
  preds,
  target,
  weights,
  mask,
  queries,
  climatology,
  group,  // the index into the kept axes
  order,  // the place in the walk
  operand_count,
};

/// What a value must be.
enum class Rule : std::uint8_t {
  number,
  finite,
  logit,
  probability,
  not_negative,
  label,
  whole,
  one_hot
};

/// An axis along which results are kept apart.
struct KeptAxis {
  Index axis;
  Index extent;
  std::string option;  // that set the extent

  bool operator==(KeptAxis const&) const = default;
};

/// How a statistic takes its inputs.
struct Reading {
  enum Scores : std::uint8_t { never, or_labels, always };

  bool has_target = true;
  Scores scores = never;  // whether `preds` has an axis of classes or members
  Index class_axis = 1;
  Index classes = 0;
  std::string classes_option = "classes";
  Index labels = 0;      // if not 0, the target is a label below this
  bool one_hot = false;  // the target has the axis of classes too
  std::optional<Index> ignore_index{};
  /// The option keep_axes and then, if `lanes` is set, an axis whose results the formula combines.
  std::vector<KeptAxis> kept{};
  Index lanes = 0;
  bool refuses_tables = false;    // whose columns might be outputs
  bool rows_are_queries = false;  // unless there are ids
  bool anomalies = false;
  bool keeps_tiles = false;  // of all members at once

  explicit Reading(Options const& options);
  void add_lanes(KeptAxis axis);
  Index group_count() const;
  char const* class_axis_option() const {
    return classes_option == "members" ? "member_axis" : "class_axis";
  }
  bool operator==(Reading const&) const = default;
};

/// Where the axes of the samples are in each input.
struct Alignment {
  int rank = 0;
  int class_axis = -1;  // of preds
  int label_axis = -1;  // of preds, in a multilabel task that keeps its labels apart
  Index extent[Array::max_rank]{};
  Index group_stride[Array::max_rank]{};
  std::int16_t axis[Inputs::count][Array::max_rank];  // -1 where the input is broadcast
  bool used[Inputs::count]{};
  bool whole_rows = false;  // the last axis holds one query's documents

  /// Throws an InputError if the shapes do not fit.
  Alignment(Reading const& reading, bool reads_target, Inputs const& inputs);
};

struct Axis {
  Index extent;
  Index stride[operand_count];
};

/// A batch as kernels walk it. A tile is a run along one axis, and lies in one group.
struct Feed {
  void const* data[Inputs::count];  // null if the input is not used
  DType type[Inputs::count];

  Axis along;
  int tile_length;
  /// Where `along` runs through several short rows, an input may jump at the end of each.
  Index row_length = 0;
  Index row_jump[Inputs::count]{};
  /// The fastest first. One of them counts tiles along `along`.
  Axis outer[Array::max_rank + 1];
  int outer_count;
  int tile_axis;
  Index tile_count;
  Index tiles_together;  // that one task must take in order
  Index sample_count;

  Index classes;  // 0 if preds has no such axis
  Index class_stride;
  bool one_hot;
  Index target_class_stride;  // if it is
  bool by_rows;               // a sample's scores are many, and lie together
  std::int32_t labels;
  bool ignores;
  std::int32_t ignore_index;

  /// The axes in walking order, with their row-major strides, to name a bad sample.
  struct Place {
    Index extent;
    Index stride;
  } places[Array::max_rank];
  int place_count;
  FaultSink faults;

  Feed(Reading const& reading, Alignment const& alignment, Inputs const& inputs,
       State::Batch const& batch);
};

METRIKOS_INLINE int cause_of(Operand input, Rule rule) { return int(input) << 4 | int(rule); }

/// The error for a fault of a batch that is still at hand, and the text for one that is not.
BadValue bad_value(Fault fault, Reading const& reading, Alignment const& alignment,
                   Inputs const& inputs);
std::string describe(Fault fault);

}  // namespace metrikos::streaming
