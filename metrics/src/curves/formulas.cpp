#include <algorithm>

#include "core/src/lanes.hpp"
#include "metrics/src/curves/curves.hpp"

namespace metrikos::streaming {
namespace {

using namespace curves;

/// One series of a group, whose lanes and classes are numbered alike.
struct Series {
  Group const& group;
  Index bins;  // 1 if the curve is exact
  Index index;

  Exact total(int positive) const {
    Exact total;
    for (Index bin = 0; bin < bins; ++bin)
      total += group.tally(2 * (index * bins + bin) + positive);
    return total;
  }

  // Points come by falling threshold.

  std::span<CurvePoint const> exact_points() const {
    return std::ranges::equal_range(group.reduced.points,
                                    group.index * group.cells.tallies / 2 + index, {},
                                    &CurvePoint::series);
  }

  std::vector<CurvePoint> binned_points() const {
    std::vector<CurvePoint> points;
    CurvePoint point{index, 0, 0, 0};
    for (Index bin = bins - 1; bin >= 0; --bin) {
      point.threshold = Bins{0, 1, int(bins - 1)}.edge(int(bin));
      point.negatives += group.weight(2 * (index * bins + bin));
      point.positives += group.weight(2 * (index * bins + bin) + 1);
      points.push_back(point);
    }
    return points;
  }

  double area(Sum which) const {
    Exact const negatives = total(0);
    Exact const positives = total(1);
    Exact const whole = which == roc_area ? negatives * positives : positives;
    Exact const unit =
        unit_of(double(negatives + positives), bins == 1 && is_weighted(group.reduced));
    Exact const sum = bins == 1 ? group.sum(index * sum_count + which) : binned_sum(which);
    // Weighted terms are rounded, so a perfect ranking could come out just above 1.
    return lesser(sum * unit * (which == roc_area ? unit : 1) / whole, 1.0);
  }

  Exact binned_sum(Sum which) const {
    ExactSum sum;
    double before = 0;
    Index cell = 2 * (index + 1) * bins;
    for (CurvePoint const& point : binned_points()) {
      cell -= 2;
      sum += which == roc_area
                 ? roc_term(group.weight(cell), before, point.positives)
                 : precision_term(group.weight(cell + 1), point.negatives, point.positives);
      before = point.positives;
    }
    return sum.exact();
  }
};

std::vector<Series> series_of(Group const& group, Options const& options) {
  Index const bins = options.thresholds.value_or(1);
  std::vector<Series> all;
  for (Index i = 0; i < group.lane_count() * group.cells.tallies / (2 * bins); ++i)
    all.push_back({group, bins, i});
  return all;
}

/// Recall needs positives, and the rate of false positives needs negatives.
void warn_of_one_sided(Group const& group, Options const& options, bool needs_negatives) {
  UndefinedClasses one_sided;
  for (Series const& series : series_of(group, options)) {
    Index const label = task_of(options) == Task::binary ? 1 : series.index;
    if (series.total(1).sign() == 0) {
      one_sided.add(label, "is never in the target");
    } else if (needs_negatives && series.total(0).sign() == 0) {
      one_sided.add(label, "is all of the target");
    }
  }
  one_sided.warn(group, "That is NaN, and stays out of means");
}

Recipe area(Sum which) {
  auto const formula = [which](Group const& group, Options const& options) {
    std::vector<double> values;
    std::vector<Exact> supports;
    for (Series const& series : series_of(group, options)) {
      values.push_back(series.area(which));
      supports.push_back(series.total(1));
    }
    if (std::ranges::any_of(values, is_nan)) warn_of_one_sided(group, options, which == roc_area);
    if (task_of(options) == Task::binary || options.average == Average::micro)
      return one_number(values[0]);
    return one_result(
        averaged(std::move(values), supports, options.average.value_or(Average::macro)));
  };
  return {[](Options const& options) { return ranked_scores(options, 0); }, formula};
}

using Coordinate = double (*)(CurvePoint const& point, CurvePoint const& last);

double false_positive_rate(CurvePoint const& point, CurvePoint const& last) {
  return point.negatives / last.negatives;
}
double recall(CurvePoint const& point, CurvePoint const& last) {
  return point.positives / last.positives;
}

double precision(CurvePoint const& point, CurvePoint const& /*last*/) {
  double const predicted = point.positives + point.negatives;
  return predicted == 0 ? 1 : point.positives / predicted;
}

template <Coordinate X, Coordinate Y>
std::vector<Values> curve(Group const& group, Options const& options) {
  std::vector<Series> const all = series_of(group, options);
  warn_of_one_sided(group, options, X == false_positive_rate);
  std::vector<Values> results(4);
  std::size_t const size =
      group.reduced.points.size() + all.size() * (options.thresholds.value_or(0) + 1);
  for (int i = 0; i < 3; ++i) results[i].data.reserve(size);
  auto& offsets = results[3].data;
  offsets.push_back(0);
  for (Series const& series : all) {
    std::vector<CurvePoint> binned;
    auto const points = series.bins == 1 ? series.exact_points() : binned = series.binned_points();
    CurvePoint const start{series.index, infinity, 0, 0};
    CurvePoint const last = points.empty() ? start : points.back();
    auto const add = [&](CurvePoint const& point) {
      results[0].data.push_back(X(point, last));
      results[1].data.push_back(Y(point, last));
      results[2].data.push_back(point.threshold);
    };
    add(start);
    std::ranges::for_each(points, add);
    offsets.push_back(double(results[0].data.size()));
  }
  for (Values& values : results) values.shape = {std::ssize(values.data)};
  return results;
}

std::unique_ptr<Statistic> with_points(Options const& options) {
  return ranked_scores(options, needs_points);
}

}  // namespace

void add_curve_metrics(std::vector<MetricInfo>& table) {
  Family const family{"curves", usual_inputs(), task_options() + Parameters{{"thresholds"}}};
  Parameters const of_areas = keep_options() + Parameters{{"average"}};
  table.insert(
      table.end(),
      {
          family.row("auroc", "Area under the ROC curve", area(roc_area), of_areas),
          family.row("average_precision", "Precision, averaged over the steps of recall",
                     area(precision_area), of_areas),
          family.row("roc", "ROC curve", {with_points, curve<false_positive_rate, recall>}, {},
                     {"fpr", "tpr", "thresholds", "offsets"}),
          family.row("pr_curve", "Precision-recall curve", {with_points, curve<precision, recall>},
                     {}, {"precision", "recall", "thresholds", "offsets"}),
      });
}

}  // namespace metrikos::streaming
