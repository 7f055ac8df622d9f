#pragma once

#include <cmath>

#include "metrics/src/values/terms.hpp"

namespace metrikos::streaming {

// As METRIKOS_VECTORISED, for a loop that calls `fma`, which AVX2 does not imply.
#if defined(__x86_64__) && !defined(__CUDACC__)
#define METRIKOS_VECTORISED_FMA \
  __attribute__((target_clones("default", "fma", "avx512f"))) static inline
#else
#define METRIKOS_VECTORISED_FMA METRIKOS_VECTORISED
#endif

/// What rounding takes from each product, and whether that is anything.
METRIKOS_VECTORISED_FMA bool product_errors(double const* a, double const* b, int count,
                                            double* __restrict out) {
  std::uint64_t any = 0;
  for (int i = 0; i < count; ++i) {
    double const error = fma(a[i], b[i], -(a[i] * b[i]));
    out[i] = is_finite(error) ? error : 0;
    any |= bits_as<std::uint64_t>(out[i]);
  }
  return any << 1 != 0;
}

/// Sums of values and of their products with nothing rounded, so that no offset can cancel them.
struct Moments {
  unsigned needs;
  Cells sums;
  int count;
  double const* weights;  // or null

  /// Tells whether all terms were finite.
  KOKKOS_FUNCTION bool add(double const* p, double const* t) const {
    bool const finite = add_with(p, Term::preds, Term::preds_squared,
                                 (needs & bit(Term::product)) != 0 ? t : nullptr);
    return add_with(t, Term::target, Term::target_squared, nullptr) && finite;
  }

 private:
  KOKKOS_FUNCTION bool add_with(double const* own, Term sum, Term square,
                                double const* other) const {
    if ((needs & (bit(sum) | bit(square))) == 0 && other == nullptr) return true;
    Tile<double> rounded;
    Tile<double> errors;
    double const* parts[]{own, nullptr};
    if (weights != nullptr) {
      form(Term::preds, own, own, {count, weights, rounded});
      parts[0] = rounded;
      if (product_errors(own, weights, count, errors)) parts[1] = errors;
    }
    bool finite = true;
    for (double const* const part : parts) {
      if (part == nullptr) break;
      if ((needs & bit(sum)) != 0) finite &= add_to(sum, Term::preds, part, part);
      if ((needs & bit(square)) != 0) finite &= add_products(square, part, own);
      if (other != nullptr) finite &= add_products(Term::product, part, other);
    }
    return finite;
  }

  KOKKOS_FUNCTION bool add_products(Term total, double const* a, double const* b) const {
    Tile<double> errors;
    if (product_errors(a, b, count, errors)) add_to(total, Term::preds, errors, errors);
    return add_to(total, Term::product, a, b);
  }

  METRIKOS_INLINE bool add_to(Term total, Term term, double const* a, double const* b) const {
    return add_term(sums, cell_of(total, needs), term, a, b, count, nullptr);
  }
};

}  // namespace metrikos::streaming
