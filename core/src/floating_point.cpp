#include "core/src/floating_point.hpp"

#include <metrikos/error.hpp>

#include "core/src/portable.hpp"

namespace metrikos {

void check_compiled_arithmetic() {
  DefaultFloatingPoint const mode;
  // Volatile values reach the optimiser as unknowns, as data does.
  auto const unknown = [](double value) -> double {
    double const volatile hidden = value;
    return hidden;
  };
  double const large = unknown(0x1p60);
  double const near_one = unknown(1 + 0x1p-30);
  bool const keeps_order = unknown(1) + large - large == 0;
  bool const rounds_products = near_one * near_one - unknown(1 + 0x1p-29) == 0;
  bool const divides = unknown(5) / 3 == unknown(5) / unknown(3);
  bool const has_nan = is_nan(unknown(0) / unknown(0)) && !is_finite(unknown(1) / unknown(0));
  if (keeps_order && rounds_products && divides && has_nan) return;
  throw Error(
      "this Metrikos was compiled with fast or fused floating-point arithmetic, so its results "
      "would be wrong. Build it with the compiler's flags for strict IEEE arithmetic");
}

}  // namespace metrikos
