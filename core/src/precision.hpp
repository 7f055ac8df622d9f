#pragma once

#include <algorithm>
#include <cmath>

#include <metrikos/array.hpp>

namespace metrikos {

/// A threshold as NumPy and PyTorch compare it with values of this type, so that a stored 0.1
/// equals 0.1. One that is too small for the type stays as it is, and so apart from 0.
inline double in_precision_of(DType type, double threshold) {
  if (!is_floating(type) || type == DType::float64 || threshold == 0) return threshold;
  int const digits = type == DType::bfloat16 ? 8 : type == DType::float16 ? 11 : 24;
  int const least_normal = type == DType::float16 ? -14 : -126;
  int const last_place = std::max(std::ilogb(threshold), least_normal) - (digits - 1);
  double const nearest = std::ldexp(std::nearbyint(std::ldexp(threshold, -last_place)), last_place);
  return nearest == 0 ? threshold : nearest;
}

}  // namespace metrikos
