#pragma once

#include "core/src/faults.hpp"
#include "core/src/lanes.hpp"
#include "metrics/src/streaming/feed.hpp"

namespace metrikos::streaming {

/// Like `not_a_label`, it is no class, and no likely `ignore_index`.
inline constexpr std::int32_t no_class_yet = not_a_label + 1;

METRIKOS_VECTORISED int count_equal(std::int32_t const* values, int count, std::int32_t value) {
  int equal = 0;
  for (int i = 0; i < count; ++i) equal += int(values[i] == value);
  return equal;
}

template <class Real>
METRIKOS_INLINE void blank_in(Real const* values, std::int32_t const* keep, int count, Real* out) {
  METRIKOS_INDEPENDENT
  for (int i = 0; i < count; ++i) {
    Real const value = values[i];
    out[i] = keep[i] != 0 ? value : 0;
  }
}

/// `out` may be `values`.
METRIKOS_VECTORISED void blank(float const* values, std::int32_t const* keep, int count,
                               float* out) {
  blank_in(values, keep, count, out);
}

METRIKOS_VECTORISED void blank(double const* values, std::int32_t const* keep, int count,
                               double* out) {
  blank_in(values, keep, count, out);
}

/// Takes one class of a one-hot target into the labels so far.
METRIKOS_VECTORISED void decode_one_hot(std::int32_t const* marks, int count, std::int32_t label,
                                        std::int32_t* __restrict labels) {
  for (int i = 0; i < count; ++i) {
    std::int32_t const so_far = label == 0 ? no_class_yet : labels[i];
    labels[i] = marks[i] == 0                             ? so_far
                : marks[i] == 1 && so_far == no_class_yet ? label
                                                          : not_a_label;
  }
}

/// One series for all rows.
struct Everywhere {
  std::uint32_t series;

  METRIKOS_INLINE std::uint32_t operator[](int /*i*/) const { return series; }
};

/// The samples of one tile that count: those that no mask, zero weight or ignored label leaves out.
/// A call that returns false has reported a bad value, and the kernel then gives up the tile.
class Samples {
 public:
  Feed const& feed;
  int span;          // of the tile
  int count;         // of the samples that count
  Index tile_index;  // along its axis
  Index offset[operand_count];
  Tile<double> weight;       // if the batch is weighted
  Tile<std::int32_t> label;  // if the target is one
  /// Lets samples that only a mask leaves out keep their places, as zeros in a `view`. Nothing else
  /// may be read before `close_gaps`.
  bool leaves_gaps = false;

  METRIKOS_INLINE explicit Samples(Feed const& feed) : feed(feed) {}

  METRIKOS_INLINE bool weighted() const { return feed.data[weights] != nullptr; }

  KOKKOS_FUNCTION bool open(Index tile) {
    for (Index& value : offset) value = 0;
    for (int axis = 0; axis < feed.outer_count; ++axis) {
      Axis const& outer = feed.outer[axis];
      Index const above = axis + 1 < feed.outer_count ? tile / outer.extent : 0;
      Index const index = tile - above * outer.extent;
      tile = above;
      if (axis == feed.tile_axis) tile_index = index;
      for (int i = 0; i < operand_count; ++i) offset[i] += index * outer.stride[i];
    }
    span = int(lesser<Index>(feed.tile_length, feed.along.extent - tile_index * feed.tile_length));
    count = span;
    return select();
  }

  /// The values of an input, or of one class of `preds`. `out` has room for the whole span.
  template <class T>
  METRIKOS_INLINE bool read(Operand input, Rule rule, T* out, Index of_class = 0) const {
    Extremes const range = read_unchecked(input, out, of_class);
    return (obeys(rule, range.least) && obeys(rule, range.greatest)) ||
           check(input, rule, out, of_class);
  }

  /// Gives the extremes of the whole span, if they were found on the way.
  template <class T>
  METRIKOS_INLINE Extremes read_unchecked(Operand input, T* out, Index of_class = 0) const {
    Extremes const range = load_span(input, out, of_class);
    compact(out);
    return range;
  }

  /// The unchecked values where they lie, if they are in this form already, and else in `room`.
  template <class Real>
  METRIKOS_INLINE Real const* view(Operand input, Real* room) const {
    constexpr DType type = sizeof(Real) == 4 ? DType::float32 : DType::float64;
    Real const* values = room;
    if (view_size() == span && feed.type[input] == type && feed.along.stride[input] == 1 &&
        feed.row_jump[input] == 0) {
      values = static_cast<Real const*>(feed.data[input]) + offset[input];
    } else {
      load_span(input, room);
      if (!has_gaps_) compact(room);
    }
    if (!has_gaps_) return values;
    blank(values, keep_, span, room);
    return room;
  }
  METRIKOS_INLINE int view_size() const { return has_gaps_ ? span : count; }

  KOKKOS_FUNCTION void close_gaps() {
    if (!has_gaps_) return;
    has_gaps_ = false;
    int kept = 0;
    for (int i = 0, size = span; i < size; ++i) {
      kept_[kept] = std::int16_t(i);
      kept += int(keep_[i] != 0);
    }
    count = kept;
    if (feed.labels > 0) compact<std::int32_t>(label);
    if (weighted()) compact<double>(weight);
  }

  /// A column has a row for each sample of the batch. Those that do not count get `filler`.
  template <class T, class Source>
  METRIKOS_INLINE void write_rows(T* column, Source const& values, T filler) const {
    T* const rows = column + offset[order];
    Index const step = feed.along.stride[order];
    for (int i = 0, end = count; i < end; ++i) rows[i * step] = values[i];
    for (int i = count, end = span; i < end; ++i) rows[i * step] = filler;
  }

  /// The scores of sample i, from a class on.
  METRIKOS_INLINE Strip scores(int i, Index first_class) const {
    return {feed.data[preds], feed.type[preds],
            offset[preds] + place(i) * feed.along.stride[preds] + first_class * feed.class_stride,
            feed.class_stride};
  }

  /// Where in the tile sample i is.
  METRIKOS_INLINE int place(int i) const { return count == span ? i : kept_[i]; }

  METRIKOS_INLINE double lowest(Rule rule) const {
    return rule == Rule::number || rule == Rule::logit ? -infinity
           : rule == Rule::finite                      ? -DBL_MAX
                                                       : 0;
  }
  METRIKOS_INLINE double highest(Rule rule) const {
    return rule == Rule::number                           ? infinity
           : rule == Rule::probability                    ? 1
           : rule == Rule::label || rule == Rule::one_hot ? feed.labels - 1
                                                          : DBL_MAX;
  }
  METRIKOS_INLINE bool obeys(Rule rule, double value) const {
    return value >= lowest(rule) && value <= highest(rule);
  }

  KOKKOS_FUNCTION bool refuse(Operand input, Rule rule, int i, Index of_class = 0) const {
    Index walked = offset[order] + place(i) * feed.along.stride[order];
    Index position = 0;
    for (int axis = 0; axis < feed.place_count; ++axis) {
      position += walked % feed.places[axis].extent * feed.places[axis].stride;
      walked /= feed.places[axis].extent;
    }
    report(feed.faults, cause_of(input, rule),
           position * greater<Index>(feed.classes, 1) + of_class);
    return false;
  }

 private:
  template <class T>
  METRIKOS_INLINE Extremes load_span(Operand input, T* out, Index of_class = 0) const {
    Index const class_stride = input == preds ? feed.class_stride : feed.target_class_stride;
    Strip const strip{feed.data[input], feed.type[input], offset[input] + of_class * class_stride,
                      feed.along.stride[input]};
    if (feed.row_jump[input] == 0) return load(strip, span, out);
    load_rows(strip, feed.row_jump[input], out);
    return {};
  }

  template <class T>
  METRIKOS_OUT_OF_LINE void load_rows(Strip const& strip, Index jump, T* out) const {
    Index const start = tile_index * feed.tile_length;
    for (Index row = start / feed.row_length, done = 0; done < span; ++row) {
      Index const end = lesser<Index>((row + 1) * feed.row_length - start, span);
      load({strip.data, strip.type, strip.first + done * strip.step + row * jump, strip.step},
           int(end - done), out + done);
      done = end;
    }
  }

  template <class T>
  METRIKOS_INLINE void compact(T* values) const {
    if (count == span) return;
    for (int i = 0, end = count; i < end; ++i) values[i] = values[kept_[i]];
  }

  template <class T>
  METRIKOS_INLINE bool check(Operand input, Rule rule, T const* values, Index of_class = 0) const {
    int bad = 0;
    if constexpr (std::is_same_v<T, std::int64_t>) {
      while (bad < count && values[bad] != not_an_integer) ++bad;
    } else {
      if (all_within(values, count, lowest(rule), highest(rule))) return true;
      while (bad < count && obeys(rule, values[bad])) ++bad;
    }
    return bad == count || refuse(input, rule, bad, of_class);
  }

  METRIKOS_OUT_OF_LINE void load_one_hot() {
    Tile<std::int32_t> marks;
    for (std::int32_t of_class = 0; of_class < feed.labels; ++of_class) {
      load_span<std::int32_t>(target, marks, of_class);
      decode_one_hot(marks, span, of_class, label);
    }
  }

  KOKKOS_FUNCTION bool select() {
    bool const masked = feed.data[mask] != nullptr;
    Tile<std::int32_t>& keep = keep_;
    if (masked) {
      load_span<std::int32_t>(mask, keep);
      if (count_equal(keep, span, not_a_label) > 0) {
        int bad = 0;
        while (keep[bad] != not_a_label) ++bad;
        return refuse(mask, Rule::whole, bad);
      }
    }
    if (feed.labels > 0)
      feed.one_hot ? load_one_hot() : void(load_span<std::int32_t>(target, label));
    if (weighted()) load_span<double>(weights, weight);
    bool const ignores = feed.ignores && count_equal(label, span, feed.ignore_index) > 0;
    bool const odd_weights = weighted() && !all_within(weight, span, DBL_TRUE_MIN, DBL_MAX);
    if (masked) count -= count_equal(keep, span, 0);
    has_gaps_ = ignores || odd_weights || count < span;
    if (has_gaps_ && !(leaves_gaps && feed.labels == 0 && !weighted())) {
      int const size = span;
      std::int32_t const ignored = feed.ignore_index;
      for (int i = 0; !masked && i < size; ++i) keep[i] = 1;
      for (int i = 0; ignores && i < size; ++i) keep[i] = label[i] == ignored ? 0 : keep[i];
      for (int i = 0; odd_weights && i < size; ++i) keep[i] = weight[i] == 0 ? 0 : keep[i];
      close_gaps();
    }
    return (feed.labels == 0 ||
            check<std::int32_t>(target, feed.one_hot ? Rule::one_hot : Rule::label, label)) &&
           (!odd_weights || check<double>(weights, Rule::not_negative, weight));
  }

  bool has_gaps_ = false;
  Tile<std::int32_t> keep_;
  Tile<std::int16_t> kept_;
};

}  // namespace metrikos::streaming
