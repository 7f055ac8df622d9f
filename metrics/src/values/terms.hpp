#pragma once

#include "core/src/cells.hpp"
#include "metrics/src/values/values.hpp"

// What each sample adds to a Term, formed as the loops over a tile need it.

namespace metrikos::streaming {

/// A term that reads a value which is not finite is not finite either.
template <Term Which, class Real>
struct Formed {
  /// Whether it has few more bits than a float.
  static constexpr bool narrow =
      sizeof(Real) == 4 &&
      (Which == Term::preds || Which == Term::absolute_error || Which == Term::absolute_target);

  Real const* preds;
  Real const* target;

  METRIKOS_INLINE double operator[](int i) const {
    double const p = preds[i];
    double const t = target[i];
    if constexpr (Which == Term::preds) return p;
    if constexpr (Which == Term::preds_squared) return p * p;
    if constexpr (Which == Term::product) return p * t;
    if constexpr (Which == Term::absolute_error) return fabs(p - t);
    if constexpr (Which == Term::squared_error) return (p - t) * (p - t);
    if constexpr (Which == Term::relative_error) return p - t == 0 ? 0 : fabs((p - t) / t);
    if constexpr (Which == Term::absolute_target) return fabs(t);
  }
};

template <class Terms>
struct Weighed {
  static constexpr bool narrow = false;

  Terms terms;
  double const* weights;

  METRIKOS_INLINE double operator[](int i) const { return terms[i] * weights[i]; }
};

template <class Real, class Use>
METRIKOS_INLINE auto with_formed(Term term, Real const* p, Real const* t, Use const& use) {
  switch (term) {
    case Term::preds:
    case Term::target:
      return use(Formed<Term::preds, Real>{term == Term::preds ? p : t, t});
    case Term::preds_squared:
    case Term::target_squared:
    case Term::squared_target:
      return use(Formed<Term::preds_squared, Real>{term == Term::preds_squared ? p : t, t});
    case Term::product:
      return use(Formed<Term::product, Real>{p, t});
    case Term::squared_error:
      return use(Formed<Term::squared_error, Real>{p, t});
    case Term::relative_error:
      return use(Formed<Term::relative_error, Real>{p, t});
    case Term::absolute_error:
    case Term::greatest_error:
      return use(Formed<Term::absolute_error, Real>{p, t});
    default:
      return use(Formed<Term::absolute_target, Real>{p, t});
  }
}

struct WriteTerms {
  int count;
  double const* weights;  // or null
  double* __restrict out;

  template <class Terms>
  METRIKOS_INLINE void operator()(Terms terms) const {
    weights == nullptr ? write(terms) : write(Weighed<Terms>{terms, weights});
  }

  template <class Terms>
  METRIKOS_INLINE void write(Terms terms) const {
    METRIKOS_INDEPENDENT
    for (int i = 0; i < count; ++i) out[i] = terms[i];
  }
};

/// Takes the first terms for typical, unless they are zeros, and so needs no pass to find the
/// largest. With few terms it gives up.
template <class Terms>
METRIKOS_INLINE int guess_top(Terms terms, int count) {
  constexpr int typical = 8;
  if (count < typical) return Leading::highest_top + 1;
  int const seen = top_exponent_of(terms, typical);
  return seen == 0 ? top_exponent_of(terms, count) : seen + (Terms::narrow ? 5 : 10);
}

struct SumAtAGuess {
  int count;
  double const* weights;  // or null

  template <class Terms>
  METRIKOS_INLINE Leading operator()(Terms terms) const {
    return weights == nullptr ? sum(terms) : sum(Weighed<Terms>{terms, weights});
  }

  template <class Terms>
  METRIKOS_INLINE Leading sum(Terms terms) const {
    int const top = guess_top(terms, count);
    if (top > Leading::highest_top) return {};
    return leading_of<Terms::narrow ? 1 : 2>(terms, count, top);
  }
};

/// Values that fit one level have squares that fit two, so those need no checks of their own.
METRIKOS_VECTORISED bool sum_with_squares(float const* values, int count, Leading& sum,
                                          Leading& squares) {
  constexpr int least_of_floats = 1023 - 149;
  int const top =
      greater(guess_top(Formed<Term::preds, float>{values, values}, count), least_of_floats);
  if (top > Leading::highest_top) return false;
  Extraction<1> first(top);
  Extraction<2> second(2 * top - 1021);
  for (int i = 0; i < count; ++i) {
    double const value = values[i];
    first.add(value);
    second.add(value * value);
  }
  sum = first.sum(count);
  squares = {second.sum(count).high, second.sum(count).low, second.sum(count).top, true};
  return sum.complete;
}

/// Of terms without a sign. It is NaN if one is.
struct GreatestTerm {
  int count;

  template <class Terms>
  METRIKOS_INLINE double operator()(Terms terms) const {
    std::int64_t highest = 0;
    std::int64_t magnitude = -1;
    // CUDA's fabs leaves the sign of a NaN, which would then rank lowest.
    KOKKOS_IF_ON_DEVICE((magnitude = INT64_MAX;))
    for (int i = 0; i < count; ++i)
      highest = greater(highest, bits_as<std::int64_t>(terms[i]) & magnitude);
    return bits_as<double>(highest);
  }
};

// Functions with a version for each vector width cannot be templates.

METRIKOS_VECTORISED void form(Term term, float const* p, float const* t, WriteTerms const write) {
  with_formed(term, p, t, write);
}

METRIKOS_VECTORISED void form(Term term, double const* p, double const* t, WriteTerms const write) {
  with_formed(term, p, t, write);
}

METRIKOS_VECTORISED Leading sum_at_a_guess(Term term, float const* p, float const* t,
                                           SumAtAGuess const sum) {
  return with_formed(term, p, t, sum);
}

METRIKOS_VECTORISED Leading sum_at_a_guess(Term term, double const* p, double const* t,
                                           SumAtAGuess const sum) {
  return with_formed(term, p, t, sum);
}

METRIKOS_VECTORISED double greatest_of(Term term, float const* p, float const* t, int count) {
  return with_formed(term, p, t, GreatestTerm{count});
}

METRIKOS_VECTORISED double greatest_of(Term term, double const* p, double const* t, int count) {
  return with_formed(term, p, t, GreatestTerm{count});
}

/// Tells whether all terms were finite. `weights` may be null.
template <class Real>
KOKKOS_FUNCTION bool add_term(Cells const& sums, Index cell, Term term, Real const* p,
                              Real const* t, int count, double const* weights) {
  if (Leading const sum = sum_at_a_guess(term, p, t, {count, weights}); sum.complete) {
    sums.add(cell, sum);
    return true;
  }
  Tile<double> terms;
  form(term, p, t, {count, weights, terms});
  return sums.add(cell, terms, count);
}

}  // namespace metrikos::streaming
