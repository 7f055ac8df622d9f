#pragma once

#include "core/src/cells.hpp"
#include "metrics/src/values/values.hpp"

namespace metrikos::streaming {

METRIKOS_VECTORISED void multiply(double const* a, double const* b, int count,
                                  double* __restrict out) {
  for (int i = 0; i < count; ++i) out[i] = a[i] * b[i];
}

/// What rounding took from each product (Dekker), and whether that is anything.
METRIKOS_VECTORISED bool product_errors(double const* a, double const* b, int count,
                                        double* __restrict out) {
  constexpr double splitter = 0x1p27 + 1;
  std::uint64_t any = 0;
  for (int i = 0; i < count; ++i) {
    double const a_high = a[i] * splitter - (a[i] * splitter - a[i]);
    double const b_high = b[i] * splitter - (b[i] * splitter - b[i]);
    double const a_low = a[i] - a_high;
    double const b_low = b[i] - b_high;
    double const error =
        a_high * b_high - a[i] * b[i] + a_high * b_low + a_low * b_high + a_low * b_low;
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
      multiply(own, weights, count, rounded);
      parts[0] = rounded;
      if (product_errors(own, weights, count, errors)) parts[1] = errors;
    }
    bool finite = true;
    for (double const* const part : parts) {
      if (part == nullptr) break;
      if ((needs & bit(sum)) != 0) finite &= sums.add(cell_of(sum, needs), part, count);
      if ((needs & bit(square)) != 0) finite &= add_products(square, part, own);
      if (other != nullptr) finite &= add_products(Term::product, part, other);
    }
    return finite;
  }

  KOKKOS_FUNCTION bool add_products(Term term, double const* a, double const* b) const {
    Tile<double> terms;
    if (product_errors(a, b, count, terms)) sums.add(cell_of(term, needs), terms, count);
    multiply(a, b, count, terms);
    return sums.add(cell_of(term, needs), terms, count);
  }
};

}  // namespace metrikos::streaming
