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

/// Sums terms within the biased exponent `top`; any beyond it make the sum incomplete, and void.
/// With one level it takes only the high unit.
template <int Levels>
class Extraction {
 public:
  METRIKOS_INLINE explicit Extraction(int top)
      : top_(top),
        high_anchor_(Leading::anchor_bits(Leading{0, 0, top}.high_unit())),
        low_anchor_(Levels == 2 ? Leading::anchor_bits(Leading{0, 0, top}.low_unit()) : 0) {}

  /// Returns what is left of the term.
  METRIKOS_INLINE double add(double term) {
    auto const anchor = bits_as<double>(high_anchor_);
    double const high = term + anchor;
    double taken = high - anchor;
    high_ += bits_as<std::uint64_t>(high);
    beyond_ |= bits_as<std::uint64_t>(high) ^ high_anchor_;
    if constexpr (Levels == 2) {
      double const moved_anchor = anchor + bits_as<double>(low_anchor_) - high;
      double const low = term + moved_anchor;
      taken = low - moved_anchor;
      low_ += bits_as<std::uint64_t>(low);
    }
    left_ |= bits_as<std::uint64_t>(taken) ^ bits_as<std::uint64_t>(term);
    return term - taken;
  }

  METRIKOS_INLINE Leading sum(int count) const {
    return {std::int64_t(high_ - count * high_anchor_), std::int64_t(low_ - count * low_anchor_),
            top_, beyond_ >> 52 == 0 && left_ << 1 == 0};
  }

 private:
  int top_;
  std::uint64_t high_anchor_;
  std::uint64_t low_anchor_;
  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
  std::uint64_t beyond_ = 0;
  std::uint64_t left_ = 0;
};

template <int Levels, class Terms>
METRIKOS_INLINE Leading leading_of(Terms terms, int count, int top) {
  Extraction<Levels> extraction(top);
  for (int i = 0; i < count; ++i) extraction.add(terms[i]);
  return extraction.sum(count);
}

METRIKOS_VECTORISED int top_exponent(double const* terms, int count) {
  return top_exponent_of(terms, count);
}

/// For terms within `top`. Unless it is complete, `rests` gets what is left.
METRIKOS_VECTORISED Leading extract(double const* __restrict terms, int count, int top,
                                    double* __restrict rests) {
  Leading const sum = leading_of<2>(terms, count, top);
  Extraction<2> again(top);
  for (int i = 0; !sum.complete && i < count; ++i) rests[i] = again.add(terms[i]);
  return sum;
}

}  // namespace metrikos
