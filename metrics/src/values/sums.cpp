#include <fmt/format.h>

#include "metrics/src/streaming/fold.hpp"
#include "metrics/src/values/moments.hpp"

namespace metrikos::streaming {
namespace {

constexpr unsigned terms_without_preds = bit(Term::target) | bit(Term::target_squared) |
                                         bit(Term::absolute_target) | bit(Term::squared_target) |
                                         bit(Term::greatest_target);

/// `out` may be `values`.
METRIKOS_VECTORISED double const* difference(double const* values, double const* base, int count,
                                             double* out) {
  METRIKOS_INDEPENDENT
  for (int i = 0; i < count; ++i) out[i] = values[i] - base[i];
  return out;
}

/// With floats, the moments must have no weights, so that their terms are exact as they are.
template <class Real>
struct AddTerms {
  unsigned needs;
  Accept accept;

  /// Zeros add nothing to any term but these.
  METRIKOS_INLINE bool takes_gaps() const {
    return (needs & extreme_terms & terms_without_target) == 0;
  }

  KOKKOS_FUNCTION bool operator()(Samples& samples, Sinks const& out) const {
    if (samples.count == 0) return true;
    out.tally(0);
    // A bad value shows in the terms, so good ones need no pass of checks.
    if (add_terms(samples, out) && (needs & ~terms_without_preds) != 0) return true;
    if (accept == Accept::nan) return true;
    samples.close_gaps();
    Rule const rule = accept == Accept::finite ? Rule::finite : Rule::number;
    Tile<double> values;
    Operand const inputs[]{preds, target, climatology};
    for (Operand const input : inputs) {
      if (samples.feed.data[input] != nullptr && !samples.read<double>(input, rule, values))
        return false;
    }
    return true;
  }

  /// Returns the terms that it has added: both or none.
  METRIKOS_INLINE unsigned add_with_squares(Cells const& sums, Term plain, Term square,
                                            float const* values, int count) const {
    unsigned const both = bit(plain) | bit(square);
    Leading parts[2];
    if ((needs & both) != both || !sum_with_squares(values, count, parts[0], parts[1])) return 0;
    sums.add(cell_of(plain, needs), parts[0]);
    sums.add(cell_of(square, needs), parts[1]);
    return both;
  }

  /// Tells whether all were finite.
  METRIKOS_INLINE bool add_terms(Samples const& samples, Sinks const& out) const {
    int const count = samples.view_size();
    Tile<Real> rooms[3];
    Real const* p = samples.view<Real>(preds, rooms[0]);
    Real const* t = samples.feed.data[target] != nullptr ? samples.view<Real>(target, rooms[1]) : p;
    double const* const weight = samples.weighted() ? samples.weight.values : nullptr;
    bool finite = true;
    unsigned left = needs;
    if constexpr (std::is_same_v<Real, double>) {
      if (samples.feed.data[climatology] != nullptr) {
        double const* const base = samples.view<double>(climatology, rooms[2]);
        p = difference(p, base, count, rooms[0]);
        t = difference(t, base, count, rooms[1]);
      }
      if ((needs & moment_terms) != 0) finite = Moments{needs, out.sums, count, weight}.add(p, t);
      left &= ~moment_terms;
    } else {
      left &= ~add_with_squares(out.sums, Term::preds, Term::preds_squared, p, count);
      left &= ~add_with_squares(out.sums, Term::target, Term::target_squared, t, count);
    }
    Index cell = 0;
    for (unsigned sums = needs & ~extreme_terms; sums != 0; sums &= sums - 1, ++cell) {
      auto const term = Term(lowest_bit(sums));
      if ((left & bit(term)) != 0) finite &= add_term(out.sums, cell, term, p, t, count, weight);
    }
    Extremes range;
    if ((needs & extreme_terms & terms_without_target) != 0) {
      range = extremes(p, count);
      finite &= is_finite(range.greatest - range.least);
      // A NaN without a sign ranks above all numbers.
      if (is_nan(range.least) || is_nan(range.greatest)) range = {-not_a_number, not_a_number};
    }
    cell = 0;
    for (unsigned maxima = needs & extreme_terms; maxima != 0; maxima &= maxima - 1, ++cell) {
      auto const term = Term(lowest_bit(maxima));
      double const value = term == Term::least_pred      ? -range.least
                           : term == Term::greatest_pred ? range.greatest
                                                         : greatest_of(term, p, t, count);
      out.maxima.raise(cell, value);
      finite &= is_finite(value);
    }
    return finite;
  }
};

class SumsOfTerms final : public Statistic {
 public:
  using Statistic::Statistic;

  bool reads_target() const override { return (needs & ~terms_without_target) != 0; }
  CellCounts cells() const override {
    return {1, std::popcount(needs & ~extreme_terms), std::popcount(needs & extreme_terms)};
  }

  void fold(Pass const& pass) const override {
    auto const is_short = [](DType type) { return size_of(type) <= 2 || type == DType::float32; };
    bool const weighs_moments = pass.feed.data[weights] != nullptr && (needs & moment_terms) != 0;
    if (is_short(pass.feed.type[preds]) && (!reads_target() || is_short(pass.feed.type[target])) &&
        !reading.anomalies && !weighs_moments) {
      return fold_tiles("metrikos::values::sums_of_floats", pass, AddTerms<float>{needs, accept});
    }
    fold_tiles("metrikos::values::sums", pass, AddTerms<double>{needs, accept});
  }
};

struct CountBins {
  Bins bins;

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    Tile<double> values;
    Tile<std::int32_t> cells;
    if (!samples.read<double>(preds, Rule::number, values)) return false;
    find_bins(values, samples.count, bins, true, 1, cells);
    out.tally(0, cells, bins.count + 2);
    return true;
  }
};

}  // namespace

std::unique_ptr<Statistic> sums_of_terms(Reading reading, unsigned terms) {
  return std::make_unique<SumsOfTerms>("values", std::move(reading), terms);
}

std::unique_ptr<Statistic> histogram(Options const& options) {
  Bins const bins{*options.low, *options.high, int(*options.bins)};
  // Narrower bins would have edges that rounding moves past each other.
  double const narrowest = greater(fabs(bins.low), fabs(bins.high)) * 0x1p-48 + DBL_MIN;
  if (!is_finite(bins.width()) || bins.width() < narrowest) {
    throw InputError(fmt::format("{} bins do not fit between low = {} and high = {}", bins.count,
                                 bins.low, bins.high));
  }
  Reading reading(options);
  reading.has_target = false;
  return std::make_unique<Stepping<CountBins>>(
      "metrikos::values::histogram",
      fmt::format("{} bins from {} to {}", bins.count, bins.low, bins.high), reading,
      CellCounts{bins.count + 2}, CountBins{bins});
}

}  // namespace metrikos::streaming
