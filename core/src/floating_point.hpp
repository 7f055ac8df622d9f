#pragma once

#include <cfenv>
#include <cfloat>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__ || \
    FLT_EVAL_METHOD > 0
#error "Metrikos' sums need IEEE arithmetic. Remove -ffast-math, -mfpmath=387 or the like."
#endif

namespace metrikos {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing.
/// Programs change all three, as with torch.set_flush_denormal or gfortran's -ffpe-trap.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    fegetmode(&callers_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatingPoint(DefaultFloatingPoint const&) = delete;
  DefaultFloatingPoint& operator=(DefaultFloatingPoint const&) = delete;
  ~DefaultFloatingPoint() { fesetmode(&callers_); }

 private:
  femode_t callers_;
};

/// Throws if the compiler has rearranged the library's arithmetic. Not all compilers have a macro
/// that says so.
void check_compiled_arithmetic();

}  // namespace metrikos
