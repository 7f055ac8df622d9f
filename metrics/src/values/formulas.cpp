#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/src/lanes.hpp"
#include "metrics/src/values/values.hpp"

namespace metrikos::streaming {
namespace {

using enum Term;
using Terms = std::vector<Term>;
constexpr Term p = Term::preds;
constexpr Term t = Term::target;

unsigned bits_of(Terms const& terms) {
  unsigned bits = 0;
  for (Term const term : terms) bits |= bit(term);
  return bits;
}

Reading reading_of_values(Options const& options, bool takes_outputs) {
  Reading reading(options);
  reading.refuses_tables = takes_outputs && !options.outputs;
  if (options.outputs > 1) reading.add_lanes({-1, *options.outputs, "outputs"});
  return reading;
}

/// The total weight, squared, times a covariance.
Exact scatter(Sums const& s, Term ab, Term a, Term b) { return s.weight() * s[ab] - s[a] * s[b]; }

/// Products underflow below about this, so a smaller sum of squares is noise. It divides as 0 does.
constexpr double least_squares = 1e-290;

Exact resolved(Exact const& squares) { return double(squares) < least_squares ? 0 : squares; }

Exact spread(Sums const& s, Term square, Term plain) {
  Exact const own = scatter(s, square, plain, plain);
  return double(own) < double(s.weight()) * least_squares || own.sign() < 0 ? 0 : own;
}

char const* why_not_finite(Sums const& s, unsigned declared) {
  auto const has = [&](auto... terms) { return (((declared & bit(terms)) != 0) && ...); };
  if (s.weight().sign() == 0) return "no sample counted";
  if (has(relative_error)) return "a target is 0, or tiny beside its error";
  for (unsigned left = declared; left != 0; left &= left - 1) {
    if (!is_finite(double(s[Term(lowest_bit(left))])))
      return "a value is not finite, or a product or sum overflows";
  }
  if (has(t, target_squared) && spread(s, target_squared, t).sign() == 0)
    return "the target is constant, or varies by less than 1e-145";
  if (has(product, p, preds_squared) && spread(s, preds_squared, p).sign() == 0)
    return "preds is constant, or varies by less than 1e-145";
  for (Term const term : {absolute_target, squared_target, greatest_target}) {
    if (has(term) && resolved(s[term]).sign() == 0) return "the target is 0, or all but 0";
  }
  if (has(squared_error) && s[squared_error].sign() == 0) return "preds equals the target";
  if (declared == (bit(p) | bit(preds_squared))) return "the total weight is not above ddof";
  return "its formula divides by 0";
}

Formula over_outputs(unsigned declared, SumsFormula formula) {
  return [declared, formula = std::move(formula)](Group const& all, Options const& options) {
    std::vector<double> values;
    for (Index lane = 0; lane < all.lane_count(); ++lane) {
      Group const group = all.lane(lane);
      auto const value_of = [&](Term term) {
        if ((declared & bit(term)) == 0)
          throw Error("a formula reads a term that its row does not list");
        Index const cell = cell_of(term, group.statistic.needs);
        if (term < least_pred) return group.sum(cell);
        return term == least_pred ? 0 - group.maximum(cell) : group.maximum(cell);
      };
      Sums const sums(group.tally(0), value_of);
      double const value = values.emplace_back(formula(sums, options));
      if (is_finite(value)) continue;
      all.warn([&] {
        return fmt::format("it is {}{}, since {}", is_nan(value) ? "undefined" : "infinite",
                           all.lane_count() == 1 ? ""
                           : is_nan(value)
                               ? fmt::format(" for output {}, which stays out of the mean", lane)
                               : fmt::format(" for output {}", lane),
                           why_not_finite(sums, declared));
      });
    }
    return one_number(mean_of_defined(values));
  };
}

MetricInfo row(std::string family, std::string name, std::string help, Terms const& terms,
               SumsFormula formula, Parameters const& options = {}) {
  unsigned const needs = bits_of(terms);
  Parameters inputs = usual_inputs();
  if ((needs & ~terms_without_target) == 0) inputs.erase(inputs.begin() + 1);
  bool const takes_outputs = std::ranges::count(options, "outputs", &Parameter::name) > 0;
  auto const statistic = [=](Options const& own) {
    auto sums = sums_of_terms(reading_of_values(own, takes_outputs), needs);
    sums->accept = own.accept.value_or(Accept::finite);
    return sums;
  };
  return Family{std::move(family), inputs, keep_options()}.row(
      std::move(name), std::move(help), {statistic, over_outputs(needs, std::move(formula))},
      options);
}

double correlation(Sums const& s, Options const& /*options*/) {
  return cosine(scatter(s, product, p, t), spread(s, preds_squared, p),
                spread(s, target_squared, t));
}

double variance(Sums const& s, Options const& options) {
  Exact const freedom = s.weight() - *options.ddof;
  if (freedom.sign() <= 0) return undefined;
  return std::max(scatter(s, preds_squared, p, p) / (s.weight() * freedom), 0.0);
}

double r2(Sums const& s, Options const& /*options*/) {
  Exact const total = spread(s, target_squared, t);
  return (total - s.weight() * s[squared_error]) / total;
}

double explained_variance(Sums const& s, Options const& /*options*/) {
  return (2 * scatter(s, product, p, t) - scatter(s, preds_squared, p, p)) /
         spread(s, target_squared, t);
}

double psnr(Sums const& s, Options const& options) {
  Exact const range = *options.data_range;
  return -10 * std::log10(s[squared_error] / (s.weight() * range * range));
}

double anomaly_correlation(Sums const& s, Options const& options) {
  return *options.centered
             ? correlation(s, options)
             : cosine(s[product], resolved(s[preds_squared]), resolved(s[target_squared]));
}

SumsFormula total(Term term) {
  return [term](Sums const& s, Options const&) { return double(s[term]); };
}

SumsFormula mean(Term term) {
  return [term](Sums const& s, Options const&) { return s[term] / s.weight(); };
}

SumsFormula ratio(Term above, Term below) {
  return [=](Sums const& s, Options const&) {
    return s[above] / (below == squared_target ? resolved(s[below]) : s[below]);
  };
}

SumsFormula root(SumsFormula const& square) {
  return [square](Sums const& s, Options const& options) { return std::sqrt(square(s, options)); };
}

std::vector<Values> bins_and_edges(Group const& group, Options const& options) {
  Bins const bins{*options.low, *options.high, int(*options.bins)};
  Values edges{{}, {bins.count + 1}};
  for (int bin = 0; bin <= bins.count; ++bin) edges.data.push_back(bins.edge(bin));
  return {
      group.weights(1, bins.count), edges, {{group.weight(0)}}, {{group.weight(bins.count + 1)}}};
}

Terms moments() { return {p, t, preds_squared, target_squared, product}; }

void add_aggregates(std::vector<MetricInfo>& table) {
  char const* const family = "aggregates";
  Parameters const accept{{"accept", "finite"}};
  Family const binned{family, {required("preds"), {"weights"}, {"mask"}}, keep_options()};
  table.insert(
      table.end(),
      {
          row(family, "sum", "Sum", {p}, total(p), accept),
          row(family, "mean", "Mean", {p}, mean(p), accept),
          row(family, "variance", "Variance", {p, preds_squared}, variance, {{"ddof", "0"}}),
          row(family, "min", "Least value", {least_pred}, total(least_pred), accept),
          row(family, "max", "Greatest value", {greatest_pred}, total(greatest_pred), accept),
          binned.row("histogram", "Weight in equal bins, and outside them",
                     {histogram, bins_and_edges},
                     {{"bins", "10"}, required("low"), required("high")},
                     {"counts", "edges", "below", "above"}),
      });
}

void add_regression(std::vector<MetricInfo>& table) {
  char const* const family = "regression";
  Parameters const outputs{{"outputs"}};
  auto const bias = [](Sums const& s, Options const&) { return (s[p] - s[t]) / s.weight(); };
  auto const ranks = [](Options const& own) {
    return moments_of_ranks(reading_of_values(own, true));
  };
  Family const ranked{family, {required("preds"), required("target"), {"mask"}}, keep_options()};
  table.insert(
      table.end(),
      {
          row(family, "mse", "Mean squared error", {squared_error}, mean(squared_error)),
          row(family, "rmse", "Root mean squared error", {squared_error},
              root(mean(squared_error))),
          row(family, "mae", "Mean absolute error", {absolute_error}, mean(absolute_error)),
          row(family, "mape", "Mean absolute error relative to the target, as a fraction",
              {relative_error}, mean(relative_error)),
          row(family, "bias", "Mean of preds less target", {p, t}, bias),
          row(family, "max_error", "Greatest absolute error", {greatest_error},
              total(greatest_error)),
          row(family, "r2", "Coefficient of determination", {t, target_squared, squared_error}, r2,
              outputs),
          row(family, "explained_variance", "Explained share of the target's variance", moments(),
              explained_variance, outputs),
          row(family, "pearson", "Linear correlation", moments(), correlation, outputs),
          ranked.row("spearman", "Rank correlation",
                     {ranks, over_outputs(moment_terms, correlation)}, outputs),
          row(family, "psnr", "Peak signal-to-noise ratio, in dB", {squared_error}, psnr,
              {required("data_range")}),
      });
}

void add_fields(std::vector<MetricInfo>& table) {
  char const* const family = "fields";
  auto const of_anomalies = [](Options const& options) {
    Reading reading(options);
    reading.anomalies = true;
    return sums_of_terms(reading, moment_terms);
  };
  Family const anomalies{family, usual_inputs() + Parameters{required("climatology")},
                         keep_options()};
  table.insert(
      table.end(),
      {
          row(family, "l1", "L1 norm of the error", {absolute_error}, total(absolute_error)),
          row(family, "l2", "L2 norm of the error", {squared_error}, root(total(squared_error))),
          row(family, "linf", "Maximum norm of the error", {greatest_error}, total(greatest_error)),
          row(family, "rel_l1", "L1 norm of the error over that of the target",
              {absolute_error, absolute_target}, ratio(absolute_error, absolute_target)),
          row(family, "rel_l2", "L2 norm of the error over that of the target",
              {squared_error, squared_target}, root(ratio(squared_error, squared_target))),
          row(family, "rel_linf", "Maximum norm of the error over that of the target",
              {greatest_error, greatest_target}, ratio(greatest_error, greatest_target)),
          anomalies.row("anomaly_correlation", "Correlation of the departures from a climatology",
                        {of_anomalies, over_outputs(moment_terms, anomaly_correlation)},
                        {{"centered", "true"}}),
      });
}

}  // namespace

void add_value_metrics(std::vector<MetricInfo>& table) {
  add_aggregates(table);
  add_regression(table);
  add_fields(table);
}

}  // namespace metrikos::streaming

namespace metrikos {

MetricInfo metric_of_sums(std::string name, std::string help, std::vector<Term> const& terms,
                          SumsFormula formula, std::vector<Parameter> const& options) {
  return streaming::row("custom", std::move(name), std::move(help), terms, std::move(formula),
                        options);
}

}  // namespace metrikos
