#pragma once

#include "core/src/portable.hpp"

// Exact sums of a tile, in vector loops. Adding 1.5 * 2^(52 + unit) rounds a term to a multiple of
// 2^unit, and leaves that multiple in the low bits, where integers sum it. What was rounded away is
// exact too (Rump's extraction), and goes the same way with a smaller unit.

namespace metrikos {

/// The biased exponent of the largest magnitude.
template <class Terms>
METRIKOS_INLINE int top_exponent_of(Terms terms, int count) {
  std::int32_t top = 0;
  for (int i = 0; i < count; ++i) {
    top = greater(top, std::int32_t(bits_as<std::uint64_t>(terms[i]) >> 32) & 0x7fffffff);
  }
  return top >> 20;
}

/// The leading 102 bits of a sum, as multiples of two units.
struct Leading {
  /// Above this biased exponent, no double can serve as the anchor.
  static constexpr int highest_top = 2042;

  std::int64_t high = 0;
  std::int64_t low = 0;
  int top = 0;
  bool complete = false;

  METRIKOS_INLINE int high_unit() const { return top - 1072; }
  METRIKOS_INLINE int low_unit() const { return greater(high_unit() - 51, -1074); }
  METRIKOS_INLINE static std::uint64_t anchor_bits(int unit) {
    return std::uint64_t(2 * (unit + 1075) + 1) << 51;
  }
};

/// With one level it takes only the high unit. Terms beyond the biased exponent `top` make it
/// incomplete, and void. `rests` gets what is left of each term.
template <int Levels, class Terms, class Rests = std::nullptr_t>
METRIKOS_INLINE Leading leading_of(Terms terms, int count, int top, Rests rests = nullptr) {
  Leading sum{0, 0, top};
  std::uint64_t const high_bits = Leading::anchor_bits(sum.high_unit());
  std::uint64_t const low_bits = Levels == 2 ? Leading::anchor_bits(sum.low_unit()) : 0;
  auto const anchor = bits_as<double>(high_bits);
  double const anchors = anchor + bits_as<double>(low_bits);
  std::uint64_t high_sum = 0;
  std::uint64_t low_sum = 0;
  std::uint64_t beyond = 0;
  std::uint64_t left = 0;
  for (int i = 0; i < count; ++i) {
    double const term = terms[i];
    double const high = term + anchor;
    double taken = high - anchor;
    high_sum += bits_as<std::uint64_t>(high);
    beyond |= bits_as<std::uint64_t>(high) ^ high_bits;
    if constexpr (Levels == 2) {
      double const moved_anchor = anchors - high;
      double const low = term + moved_anchor;
      taken = low - moved_anchor;
      low_sum += bits_as<std::uint64_t>(low);
    }
    left |= bits_as<std::uint64_t>(taken) ^ bits_as<std::uint64_t>(term);
    if constexpr (std::is_pointer_v<Rests>) rests[i] = term - taken;
  }
  sum.high = std::int64_t(high_sum - count * high_bits);
  sum.low = std::int64_t(low_sum - count * low_bits);
  sum.complete = beyond >> 52 == 0 && left << 1 == 0;
  return sum;
}

METRIKOS_VECTORISED int top_exponent(double const* terms, int count) {
  return top_exponent_of(terms, count);
}

/// For terms within `top`. Unless it is complete, `rests` gets what is left.
METRIKOS_VECTORISED Leading extract(double const* __restrict terms, int count, int top,
                                    double* __restrict rests) {
  Leading const sum = leading_of<2>(terms, count, top);
  if (!sum.complete) leading_of<2>(terms, count, top, rests);
  return sum;
}

}  // namespace metrikos
