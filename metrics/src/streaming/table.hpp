#pragma once

#include <vector>

#include <metrikos/formula.hpp>

#include "metrics/src/streaming/statistic.hpp"

namespace metrikos::streaming {

using Parameters = std::vector<Parameter>;
using Formula = decltype(Recipe::formula);

Parameters operator+(Parameters a, Parameters const& b);
inline Parameter required(std::string name) { return {std::move(name), "", true}; }
Parameters keep_options();
/// preds and target, and optionally weights and a mask.
Parameters usual_inputs();

/// What the metrics of one statistic have in common.
struct Family {
  std::string name;
  Parameters inputs;
  Parameters options;

  /// One of the metric's own options replaces the family's of that name.
  MetricInfo row(std::string metric, std::string help, Recipe recipe, Parameters const& own = {},
                 std::vector<std::string> results = {}) const;
};

/// A list in braces would copy it.
inline std::vector<Values> one_result(Values values) {
  std::vector<Values> results;
  results.push_back(std::move(values));
  return results;
}

inline std::vector<Values> one_number(double value) { return one_result({{value}}); }

/// ab / sqrt(aa bb), which never leaves [-1, 1].
double cosine(Exact const& ab, Exact const& aa, Exact const& bb);

/// The classes whose value is 0/0, for a warning.
class UndefinedClasses {
 public:
  /// `reason` is such as "is never predicted".
  void add(Index label, char const* reason) {
    if (count_++ > 0) return;
    first_ = label;
    reason_ = reason;
  }
  /// `consequence` is such as "It counts as 0".
  void warn(Group const& group, std::string_view consequence) const;

 private:
  Index count_ = 0;
  Index first_ = 0;
  char const* reason_ = "";
};

/// The weighted mean of the values that are defined. Without weights, each has 1.
double mean_of_defined(std::vector<double> const& values, std::vector<Exact> const& weights = {});

// The rows of each folder.
void add_value_metrics(std::vector<MetricInfo>& table);
void add_classification_metrics(std::vector<MetricInfo>& table);
void add_probability_metrics(std::vector<MetricInfo>& table);
void add_curve_metrics(std::vector<MetricInfo>& table);
void add_retrieval_metrics(std::vector<MetricInfo>& table);
void add_forecast_metrics(std::vector<MetricInfo>& table);

}  // namespace metrikos::streaming
