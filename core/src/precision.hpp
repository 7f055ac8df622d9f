#pragma once

#include <cmath>

#include <metrikos/array.hpp>

#include "core/src/portable.hpp"

namespace metrikos {

/// Rounds thresholds and edges to the type of the values that they meet, as NumPy and PyTorch do.
/// A stored 0.1 then equals 0.1. By default it leaves them as they are.
class Precision {
 public:
  Precision() = default;
  explicit Precision(DType type) {
    if (type == DType::float16) *this = {11, -14, 15};
    if (type == DType::bfloat16) *this = {8, -126, 127};
    if (type == DType::float32) *this = {24, -126, 127};
  }

  /// What is too small for the type stays as it is, so that it remains apart from 0.
  METRIKOS_INLINE double rounded(double value) const {
    constexpr std::uint64_t exponent_bits = std::uint64_t{0x7ff} << 52;
    auto const power = bits_as<double>(bits_as<std::uint64_t>(value) & exponent_bits);
    // The doubles around the anchor are as far apart as the type's values are around `value`.
    double const anchor = lesser(greater(power, least_power_), greatest_power_) * anchor_scale_;
    double const nearest = value + anchor - anchor;
    return nearest == 0 ? value : nearest;
  }

 private:
  Precision(int digits, int least_exponent, int greatest_exponent)
      : least_power_(std::ldexp(1, least_exponent)),
        greatest_power_(std::ldexp(1, greatest_exponent)),
        anchor_scale_(std::ldexp(1.5, 53 - digits)) {}

  double least_power_ = 0;
  double greatest_power_ = 0;
  double anchor_scale_ = 0;
};

}  // namespace metrikos
