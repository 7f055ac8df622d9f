#include "metrics/src/streaming/table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace metrikos::streaming {

Parameters operator+(Parameters a, Parameters const& b) {
  for (Parameter const& parameter : b) {
    std::erase_if(a, [&](Parameter const& old) { return old.name == parameter.name; });
    a.push_back(parameter);
  }
  return a;
}

Parameters keep_options() { return {{"keep_axes"}, {"keep_shape"}}; }

Parameters usual_inputs() { return {required("preds"), required("target"), {"weights"}, {"mask"}}; }

MetricInfo Family::row(std::string metric, std::string help, Recipe recipe, Parameters const& own,
                       std::vector<std::string> results) const {
  if (results.empty()) results = {metric};
  Parameters all = options + own;
  std::ranges::sort(all, {}, &Parameter::name);
  return {std::move(metric),
          name,
          std::move(help),
          inputs,
          std::move(all),
          std::move(results),
          std::make_shared<Recipe const>(std::move(recipe))};
}

double cosine(Exact const& ab, Exact const& aa, Exact const& bb) {
  return ab.sign() * std::sqrt(ab * ab / (aa * bb));
}

void UndefinedClasses::warn(Group const& group, std::string_view consequence) const {
  if (count_ == 0) return;
  group.warn([&] {
    return fmt::format("it is 0/0 for {} {}, which {}{}. {}",
                       group.statistic.reading.lanes > 0 ? "label" : "class", first_, reason_,
                       count_ > 1 ? fmt::format(", and for {} more", count_ - 1) : "", consequence);
  });
}

double mean_of_defined(std::vector<double> const& values, std::vector<Exact> const& weights) {
  if (values.size() == 1 && weights.empty()) return values[0];
  ExactSum plain;
  Exact weighed;
  Exact total;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_nan(values[i])) continue;
    if (weights.empty()) {
      plain += values[i];
      total += 1;
    } else {
      weighed += weights[i] * values[i];
      total += weights[i];
    }
  }
  return (plain.exact() + weighed) / total;
}

}  // namespace metrikos::streaming

namespace metrikos {

Parameter const* MetricInfo::option(std::string_view option_name) const {
  auto const found = std::ranges::find(options, option_name, &Parameter::name);
  return found == options.end() ? nullptr : &*found;
}

std::vector<MetricInfo> const& metric_table() {
  using namespace streaming;
  static std::vector<MetricInfo> const table = [] {
    std::vector<MetricInfo> rows;
    for (auto const add : {add_value_metrics, add_forecast_metrics, add_classification_metrics,
                           add_probability_metrics, add_curve_metrics, add_retrieval_metrics}) {
      add(rows);
    }
    return rows;
  }();
  return table;
}

MetricInfo const& find_metric(std::string_view name) {
  std::vector<std::string_view> names;
  for (MetricInfo const& metric : metric_table()) {
    if (metric.name == name) return metric;
    names.emplace_back(metric.name);
  }
  throw InputError(fmt::format("there is no metric named \"{}\". The metrics are: {}", name,
                               fmt::join(names, ", ")));
}

}  // namespace metrikos
