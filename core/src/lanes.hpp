#pragma once

#include <cfloat>
#include <cmath>
#include <limits>

#include "core/src/reader.hpp"

// Loops over a tile: a few values in the nearest cache, of one type whatever the input's. Element
// types and strides end at `load`, so that all arithmetic is written, and compiled, once.

namespace metrikos {

inline constexpr int host_tile_size = 512;
inline constexpr int device_tile_size = 16;
#ifdef __CUDA_ARCH__
inline constexpr int tile_size = device_tile_size;
#else
inline constexpr int tile_size = host_tile_size;
#endif

template <class T>
struct alignas(tile_size < 64 ? 8 : 64) Tile {
  T values[tile_size];

  METRIKOS_INLINE operator T*() { return values; }
  METRIKOS_INLINE operator T const*() const { return values; }
};

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// What a value that is not a whole number, or does not fit, becomes as a label.
inline constexpr std::int32_t not_a_label = std::numeric_limits<std::int32_t>::min();

/// Elements of an input, `step` apart.
struct Strip {
  void const* data;
  DType type;
  Index first;
  Index step;
};

/// Asks for some elements, which need not exist. The processor does so itself
/// for a steady stream, so this pays only across a long computation.
struct Prefetch {
  Index first;
  int count;

  template <class From>
  METRIKOS_INLINE void operator()([[maybe_unused]] From const* data) const {
#ifndef __CUDA_ARCH__
    for (int i = 0; i < count; i += 64 / int(sizeof(From)))
      __builtin_prefetch(data + first + i, 0, 2);
#endif
  }
};

/// If there is a NaN, or they are not known, one of them is NaN.
struct Extremes {
  double least = not_a_number;
  double greatest = not_a_number;
};

/// Compilers vectorise the minimum of integers but not of floats, so this compares their bits.
template <class Real,
          class Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>>
struct ExtremeBits {
  using Unsigned = std::make_unsigned_t<Bits>;

  Bits lowest = Bits(~Unsigned{0} >> 1);
  Bits highest = ~lowest;
  Unsigned most_negative = 0;

  METRIKOS_INLINE void include(Real value) {
    lowest = lesser(lowest, bits_as<Bits>(value));
    highest = greater(highest, bits_as<Bits>(value));
    most_negative = greater(most_negative, bits_as<Unsigned>(value));
  }
  METRIKOS_INLINE Extremes values() const {
    return {bits_as<Real>(lowest < 0 ? Bits(most_negative) : lowest),
            bits_as<Real>(highest < 0 ? lowest : highest)};
  }
};

/// It also gives the extremes where they come almost free, which saves later passes.
template <class To>
struct LoadStrip {
  Strip strip;
  int count;
  To* __restrict out;

  template <class From>
  METRIKOS_INLINE static To converted(From value) {
    if constexpr (!std::is_same_v<To, std::int32_t> || std::is_same_v<From, Boolean>) {
      return convert<To>(value);
    } else if constexpr (std::is_integral_v<From>) {
      constexpr std::uint64_t offset = std::is_signed_v<From> ? 0x80000000 : 0;
      bool const fits = (std::uint64_t(value) + offset) >> (std::is_signed_v<From> ? 32 : 31) == 0;
      return sizeof(From) < 4 || fits ? To(value) : not_a_label;
    } else {
      auto const real = double(value);
      constexpr double limit = whole_limit<From> < 0x1p31 ? whole_limit<From> : 0x1p31;
      auto const label = To(real > -limit && real < limit ? real : 0);
      return double(label) == real ? label : not_a_label;
    }
  }

  /// Before AVX-512 no vector converts these, but a small one can be written into a mantissa.
  METRIKOS_INLINE bool copy_if_small(std::int64_t const* __restrict values, Index step) const {
    constexpr std::uint64_t offset = std::uint64_t{1} << 51;  // so that it has no sign
    std::uint64_t all = 0;
    for (int i = 0; i < count; ++i) {
      std::uint64_t const raised = std::uint64_t(values[i * step]) + offset;
      all |= raised;
      out[i] = bits_as<double>(raised | bits_as<std::uint64_t>(0x1p52)) - (0x1p52 + double(offset));
    }
    return all >> 52 == 0;
  }

  template <class From>
  METRIKOS_INLINE Extremes copy(From const* __restrict values, Index step) const {
    if constexpr (std::is_same_v<To, double> && (sizeof(From) == 2 || sizeof(From) == 4) &&
                  !std::is_integral_v<From>) {
      ExtremeBits<float> bits;
      for (int i = 0; i < count; ++i) {
        auto const value = float(double(values[i * step]));
        bits.include(value);
        out[i] = value;
      }
      return bits.values();
    } else {
      if constexpr (std::is_same_v<To, double> && std::is_same_v<From, std::int64_t>) {
        if (copy_if_small(values, step)) return {};
      }
      for (int i = 0; i < count; ++i) out[i] = converted(values[i * step]);
      return {};
    }
  }

  template <class From>
  METRIKOS_INLINE Extremes operator()(From const* data) const {
    if (strip.step == 0 && count > 0) {
      Extremes const range = LoadStrip{strip, 1, out}.copy(data + strip.first, 0);
      To const value = out[0];
      for (int i = 1; i < count; ++i) out[i] = value;
      return range;
    }
    return strip.step == 1 ? copy(data + strip.first, 1) : copy(data + strip.first, strip.step);
  }
};

METRIKOS_VECTORISED Extremes load(Strip const& strip, int count, double* __restrict out) {
  return with_elements(strip.type, strip.data, LoadStrip<double>{strip, count, out});
}

/// For the types that a float holds exactly.
METRIKOS_VECTORISED Extremes load(Strip const& strip, int count, float* __restrict out) {
  return with_elements(strip.type, strip.data, LoadStrip<float>{strip, count, out});
}

METRIKOS_VECTORISED Extremes load(Strip const& strip, int count, std::int32_t* __restrict out) {
  return with_elements(strip.type, strip.data, LoadStrip<std::int32_t>{strip, count, out});
}

METRIKOS_INLINE Extremes load(Strip const& strip, int count, std::int64_t* out) {
  return with_elements(strip.type, strip.data, LoadStrip<std::int64_t>{strip, count, out});
}

/// False for NaN.
METRIKOS_VECTORISED bool all_within(double const* values, int count, double low, double high) {
  std::int64_t inside = 0;
  for (int i = 0; i < count; ++i) inside += ((values[i] >= low) & (values[i] <= high)) ? 1 : 0;
  return inside == count;
}

METRIKOS_VECTORISED bool all_within(std::int32_t const* values, int count, double low,
                                    double high) {
  auto const first = std::uint32_t(low);
  std::uint32_t furthest = 0;
  for (int i = 0; i < count; ++i) furthest = greater(furthest, std::uint32_t(values[i]) - first);
  return furthest <= high - low;
}

METRIKOS_VECTORISED Extremes extremes(double const* values, int count) {
  ExtremeBits<double> bits;
  for (int i = 0; i < count; ++i) bits.include(values[i]);
  return bits.values();
}

METRIKOS_VECTORISED Extremes extremes(float const* values, int count) {
  ExtremeBits<float> bits;
  for (int i = 0; i < count; ++i) bits.include(values[i]);
  return bits.values();
}

METRIKOS_VECTORISED void weigh(double* __restrict terms, double const* weights, int count) {
  for (int i = 0; i < count; ++i) terms[i] *= weights[i];
}

/// Equal bins, whose edges are those of numpy's linspace.
struct Bins {
  double low;
  double high;
  int count;
  /// The values were floats, so the inner edges are rounded as they were: 0.7F is not below 0.7.
  bool of_floats = false;

  METRIKOS_INLINE double width() const { return (high - low) / count; }
  METRIKOS_INLINE double edge(int bin) const { return bin == count ? high : bin * width() + low; }
};

/// Each value's bin, which includes its lower edge, counted from `first`. The values outside are in
/// the bins just before and after, and the last edge is in the last bin if that is `closed`.
METRIKOS_VECTORISED void find_bins(double const* __restrict values, int count, Bins bins,
                                   bool closed, int first, std::int32_t* __restrict out) {
  constexpr double rounder = 0x1.8p52;
  double const width = bins.width();
  double const scale = bins.count / (bins.high - bins.low);
  double const last = bins.count - 1;
  double const highest = closed ? bins.high : nextafter(bins.high, -infinity);
  auto const find = [&](int i, auto edge_type) METRIKOS_INLINE_LAMBDA {
    double const value = values[i];
    // The nearest edge is safe from rounding, and the value is on one side of it.
    double const edge = lesser(greater((value - bins.low) * scale, 0.0), last) + rounder - rounder;
    bool const below = value < double(decltype(edge_type)(edge * width + bins.low));
    out[i] = first + int(edge + (below ? -1.0 : 0.0) + (value > highest ? 1.0 : 0.0));
  };
  for (int i = 0; bins.of_floats && i < count; ++i) find(i, float{});
  for (int i = 0; !bins.of_floats && i < count; ++i) find(i, double{});
}

}  // namespace metrikos
