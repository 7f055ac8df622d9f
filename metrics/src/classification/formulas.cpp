#include <algorithm>
#include <cmath>

#include "metrics/src/classification/tasks.hpp"

namespace metrikos::streaming {
namespace {

Outcomes combined(Outcomes const& a, Outcomes const& b) {
  return {a.tp + b.tp, a.fp + b.fp, a.fn + b.fn, a.tn + b.tn};
}

Outcomes outcomes_of_positives(Group const& group) {
  return {group.tally(3), group.tally(1), group.tally(2), group.tally(0)};
}

struct Class : Outcomes {
  Index label;
};

/// For each class, its Margins.
std::vector<Exact> margins_of_matrix(Group const& group) {
  using namespace confusion;
  Index const classes = group.statistic.reading.labels;
  std::vector<Exact> margins(classes * margin_count);
  for (Index const cell : group.occupied()) {
    Index const actual = cell / classes;
    Index const predicted = cell % classes;
    Exact const weight = group.tally(cell);
    margins[actual * margin_count + (actual == predicted ? hit : missed)] += weight;
    if (actual != predicted) margins[predicted * margin_count + false_alarm] += weight;
  }
  return margins;
}

bool occurs(Outcomes const& own) { return (own.tp + own.fp + own.fn).sign() != 0; }

/// Unless `with_absent`, only the classes that occur in either input. Labels are always all there.
std::vector<Class> classes_in(Group const& group, bool with_absent = false) {
  std::vector<Class> all;
  for (Index lane = 0; lane < group.statistic.reading.lanes; ++lane) {
    all.push_back({outcomes_of_positives(group.lane(lane)), lane});
  }
  if (!all.empty()) return all;

  using namespace confusion;
  std::vector<Exact> const margins =
      has_matrix(group.statistic) ? margins_of_matrix(group) : std::vector<Exact>();
  Index const classes = group.statistic.reading.labels;
  all.reserve(classes);
  Exact total;
  for (Index label = 0; label < classes; ++label) {
    auto const margin = [&](Margin which) {
      Index const cell = label * margin_count + which;
      return margins.empty() ? group.tally(cell) : margins[cell];
    };
    Outcomes own{margin(hit), margin(false_alarm), margin(missed), {}};
    if (!with_absent && !occurs(own)) continue;
    total += own.tp + own.fn;
    all.push_back({std::move(own), label});
  }
  for (Class& own : all) own.tn = total - own.tp - own.fp - own.fn;
  return all;
}

/// The classes of a binary or multiclass task; a multilabel task is pooled into a binary one.
std::vector<Class> exclusive_classes(Group const& group) {
  std::vector<Class> all = classes_in(group);
  if (group.statistic.reading.lanes == 0) return all;
  Outcomes pooled;
  for (Outcomes const& own : all) pooled = combined(pooled, own);
  return {{{pooled.tn, pooled.fn, pooled.fp, pooled.tp}, 0}, {pooled, 1}};
}

char const* why_undefined(Outcomes const& own) {
  if (!occurs(own)) return "is in neither preds nor target";
  if ((own.tp + own.fp).sign() == 0) return "is never predicted";
  if ((own.tp + own.fn).sign() == 0) return "is never in the target";
  if ((own.tn + own.fp).sign() == 0) return "is all of the target";
  return "does not suit the formula";
}

/// What 0/0 is for a class that occurs, unless `zero_division` is set. Left out of a mean, the
/// precision of a class that is never predicted would reward a model for ignoring it.
enum class ZeroByZero : std::uint8_t { undefined, zero };

/// Applies a formula to classes, and remembers those for which it is 0/0.
class ClassScorer {
 public:
  ClassScorer(OutcomesFormula const& formula, ZeroByZero rule, Options const& options)
      : formula_(formula), rule_(rule), options_(options) {}

  double operator()(Class const& own) {
    double const value = formula_(own, options_);
    if (!is_nan(value)) return value;
    if (options_.zero_division) return *options_.zero_division;
    bool const is_zero = rule_ == ZeroByZero::zero && occurs(own);
    (is_zero ? zeros_ : left_out_).add(own.label, why_undefined(own));
    return is_zero ? 0 : undefined;
  }

  void warn(Group const& group) const {
    zeros_.warn(group, "That counts as 0, unless zero_division is set");
    left_out_.warn(group, "That is NaN, and stays out of means, unless zero_division is set");
  }

 private:
  OutcomesFormula const& formula_;
  ZeroByZero rule_;
  Options const& options_;
  UndefinedClasses zeros_;
  UndefinedClasses left_out_;
};

Values score_classes(Group const& group, Options const& options, ClassScorer& value_of) {
  if (!options.average && task_of(options) == Task::binary)
    return {{value_of({outcomes_of_positives(group), 1})}};

  bool const labels = task_of(options) == Task::multilabel;
  Average const average = options.average.value_or(Average::macro);
  bool const takes_all =
      *options.all_classes && (average == Average::micro || average == Average::none);
  Reading const& reading = group.statistic.reading;
  std::vector<double> values(labels ? reading.lanes : reading.labels, undefined);
  std::vector<Exact> supports(average == Average::weighted ? values.size() : 0);
  Outcomes pooled;
  for (Class const& own : classes_in(group, takes_all)) {
    if (!labels && !takes_all && options.ignore_index == own.label) continue;
    if (average == Average::weighted) supports[own.label] = own.tp + own.fn;
    if (average == Average::micro) {
      pooled = combined(pooled, own);
    } else if (average != Average::weighted || supports[own.label].sign() != 0) {
      values[own.label] = value_of(own);
    }
  }
  if (average == Average::micro) return {{value_of({pooled, labels ? 0 : 1})}};
  return averaged(std::move(values), supports, average);
}

void warn_of_absent_classes(Group const& group, Values const& values) {
  if (values.shape.empty() || std::ranges::none_of(values.data, is_nan)) return;
  group.warn([] { return "it is undefined for the classes that are ignored or do not occur"; });
}

Formula over_classes(OutcomesFormula formula, ZeroByZero rule) {
  return [formula = std::move(formula), rule](Group const& group, Options const& options) {
    ClassScorer scorer(formula, rule, options);
    Values values = score_classes(group, options, scorer);
    scorer.warn(group);
    warn_of_absent_classes(group, values);
    return one_result(std::move(values));
  };
}

double precision(Outcomes const& o, Options const& /*options*/) { return o.tp / (o.tp + o.fp); }
double recall(Outcomes const& o, Options const& /*options*/) { return o.tp / (o.tp + o.fn); }
double specificity(Outcomes const& o, Options const& /*options*/) { return o.tn / (o.tn + o.fp); }
double jaccard(Outcomes const& o, Options const& /*options*/) {
  return o.tp / (o.tp + o.fp + o.fn);
}
double share_right(Outcomes const& o, Options const& /*options*/) {
  return (o.tp + o.tn) / (o.tp + o.fp + o.fn + o.tn);
}
double false_alarms(Outcomes const& o, Options const& /*options*/) { return o.fp / (o.tp + o.fp); }

double f_score(Outcomes const& o, Options const& options) {
  Exact const beta = options.beta.value_or(1);
  Exact const hits = (1 + beta * beta) * o.tp;
  return hits / (hits + beta * beta * o.fn + o.fp);
}

std::vector<Values> balanced_accuracy(Group const& group, Options const& options) {
  std::vector<double> values;
  for (Outcomes const& own : classes_in(group)) {
    values.push_back(recall(own, options));
    if (task_of(options) == Task::multilabel) {
      values.back() = mean_of_defined({values.back(), specificity(own, options)});
    }
  }
  return one_number(mean_of_defined(values));
}

/// Sums over the classes, of which accuracy, MCC and kappa are made.
struct Agreement {
  Exact total;
  Exact right;
  Exact by_chance;
  Exact actual_squares;
  Exact predicted_squares;

  explicit Agreement(std::vector<Class> const& classes) {
    for (Outcomes const& own : classes) {
      Exact const actual = own.tp + own.fn;
      Exact const predicted = own.tp + own.fp;
      total += actual;
      right += own.tp;
      by_chance += actual * predicted;
      actual_squares += actual * actual;
      predicted_squares += predicted * predicted;
    }
  }
};

std::vector<Values> accuracy(Group const& group, Options const& /*options*/) {
  Agreement const a(exclusive_classes(group));
  return one_number(a.right / a.total);
}

std::vector<Values> mcc(Group const& group, Options const& /*options*/) {
  Agreement const a(exclusive_classes(group));
  Exact const all = a.total * a.total;
  bool const one_actual = (all - a.actual_squares).sign() == 0;
  if (a.total.sign() != 0 && (one_actual || (all - a.predicted_squares).sign() == 0)) {
    group.warn([&] {
      return std::string("it is undefined, since ") + (one_actual ? "the target" : "preds") +
             " has only one class";
    });
  }
  return one_number(
      cosine(a.right * a.total - a.by_chance, all - a.actual_squares, all - a.predicted_squares));
}

/// Over all pairs of a target and a prediction: the distance between their classes, or its square.
Exact distances_by_chance(std::vector<Class> const& classes, bool squared) {
  // The weight of the classes so far, and its first and second moments about the current one.
  struct Behind {
    Exact weight;
    Exact distance;
    Exact square;

    void advance(Index step) {
      square += step * (2 * distance + step * weight);
      distance += step * weight;
    }
  } targets, predictions;
  Exact sum;
  Index label = 0;
  for (Class const& own : classes) {
    targets.advance(own.label - label);
    predictions.advance(own.label - label);
    label = own.label;
    sum += (own.tp + own.fn) * (squared ? predictions.square : predictions.distance) +
           (own.tp + own.fp) * (squared ? targets.square : targets.distance);
    targets.weight += own.tp + own.fn;
    predictions.weight += own.tp + own.fp;
  }
  return sum;
}

std::vector<Values> kappa(Group const& group, Options const& options) {
  std::vector<Class> const all = exclusive_classes(group);
  Agreement const a(all);
  Index const classes = group.statistic.reading.labels;
  if (a.total.sign() != 0 && (a.total * a.total - a.by_chance).sign() == 0)
    group.warn([] { return "it is undefined, since only one class occurs"; });
  if (options.weighting == Weighting::none || classes == 2) {
    return one_number((a.right * a.total - a.by_chance) / (a.total * a.total - a.by_chance));
  }
  bool const squared = options.weighting == Weighting::quadratic;
  Exact observed;
  for (Index const cell : group.occupied()) {
    Index const distance = std::abs(cell / classes - cell % classes);
    observed += (squared ? distance * distance : distance) * group.tally(cell);
  }
  Exact const expected = distances_by_chance(all, squared);
  return one_number((expected - observed * a.total) / expected);
}

std::vector<Values> matrix(Group const& group, Options const& /*options*/) {
  Reading const& reading = group.statistic.reading;
  // The lanes' tallies follow each other.
  Values values = group.weights(0, group.lane_count() * reading.labels * reading.labels);
  values.shape = {reading.labels, reading.labels};
  if (reading.lanes > 0) values.shape.insert(values.shape.begin(), reading.lanes);
  return one_result(std::move(values));
}

std::vector<Values> share_in_top(Group const& group, Options const& /*options*/) {
  return one_number(group.tally(1) / (group.tally(0) + group.tally(1)));
}

std::vector<Values> shares_in_top(Group const& group, Options const& options) {
  std::vector<double> values;
  std::vector<Exact> supports;
  Exact hits;
  Exact total;
  for (Index label = 0; label < *options.classes; ++label) {
    Exact const own = group.tally(2 * label + 1);
    total += supports.emplace_back(own + group.tally(2 * label));
    hits += own;
    values.push_back(own / supports.back());
  }
  if (options.average == Average::micro) return one_number(hits / total);
  Values combined = averaged(std::move(values), supports, *options.average);
  warn_of_absent_classes(group, combined);
  return one_result(std::move(combined));
}

std::unique_ptr<Statistic> counts_of_classes(Options const& options) {
  bool const distances = options.weighting.value_or(Weighting::none) != Weighting::none;
  return confusion::of_classes(options, distances ? confusion::needs_matrix : 0);
}

Family of_classes(char const* name) {
  return {name, usual_inputs(), task_options() + keep_options() + Parameters{{"threshold", "0.5"}}};
}

MetricInfo averaged_row(char const* family, std::string name, std::string help,
                        OutcomesFormula formula, Parameters const& options = {},
                        ZeroByZero rule = ZeroByZero::undefined) {
  Recipe const recipe{counts_of_classes, over_classes(std::move(formula), rule)};
  return of_classes(family).row(
      std::move(name), std::move(help), recipe,
      Parameters{{"all_classes", "false"}, {"average"}, {"zero_division"}} + options);
}

Formula over_events(OutcomesFormula const& formula) {
  return [formula](Group const& group, Options const& options) {
    Outcomes const events = outcomes_of_positives(group);
    double const value = formula(events, options);
    if (is_nan(value)) {
      group.warn(
          [&] { return std::string("it is undefined, since the event ") + why_undefined(events); });
    }
    return one_number(value);
  };
}

void add_events(std::vector<MetricInfo>& table) {
  Family const events{"forecasts", usual_inputs(),
                      keep_options() + Parameters{required("threshold")}};
  auto const recipe = [](OutcomesFormula const& formula) {
    return Recipe{confusion::of_events, over_events(formula)};
  };
  table.insert(table.end(), {
                                events.row("csi", "Critical success index", recipe(jaccard)),
                                events.row("pod", "Probability of detection", recipe(recall)),
                                events.row("far", "False alarm ratio", recipe(false_alarms)),
                            });
}

std::vector<Values> calibration_error(Group const& group, Options const& options) {
  Exact total;
  Exact sum;
  double widest = undefined;
  for (Index bin = 0; bin < *options.bins; ++bin) {
    Exact const weight = group.tally(2 * bin) + group.tally(2 * bin + 1);
    if (weight.sign() == 0) continue;
    Exact const excess = group.sum(bin) - group.tally(2 * bin + 1);
    double const gap = std::abs(excess / weight);
    total += weight;
    sum += excess * excess.sign() * (options.norm == Norm::l2 ? gap : 1);
    widest = std::fmax(widest, gap);
  }
  if (options.norm == Norm::max) return one_number(widest);
  return one_number(options.norm == Norm::l2 ? std::sqrt(sum / total) : sum / total);
}

std::vector<Values> reliability(Group const& group, Options const& options) {
  std::vector<Values> results(3, {{}, {*options.bins}});
  for (Index bin = 0; bin < *options.bins; ++bin) {
    Exact const weight = group.tally(2 * bin) + group.tally(2 * bin + 1);
    results[0].data.push_back(group.sum(bin) / weight);
    results[1].data.push_back(group.tally(2 * bin + 1) / weight);
    results[2].data.push_back(double(weight));
  }
  return results;
}

}  // namespace

void add_classification_metrics(std::vector<MetricInfo>& table) {
  add_events(table);
  char const* const name = "classification";
  Family const family = of_classes(name);
  Family const ranked{name, usual_inputs(),
                      keep_options() + Parameters{required("classes"),
                                                  {"class_axis", "1"},
                                                  {"one_hot", "false"},
                                                  {"ignore_index"}}};
  auto const whole_matrix = [](Options const& own) {
    return confusion::of_classes(own, confusion::needs_matrix);
  };
  auto const top = [](bool by_class) {
    return [by_class](Options const& own) { return confusion::of_top_k(own, by_class); };
  };
  table.insert(
      table.end(),
      {
          family.row("accuracy", "Share of right labels", {counts_of_classes, accuracy}),
          ranked.row("top_k", "Share of targets among the k highest scores",
                     {top(false), share_in_top}, {{"k", "5"}}),
          ranked.row("top_k_recall", "Share of each class among the k highest scores",
                     {top(true), shares_in_top}, {{"k", "5"}, {"average", "macro"}}),
          averaged_row(name, "label_accuracy", "(tp + tn) / all, for each class or label",
                       share_right),
          family.row("balanced_accuracy", "Mean recall of the classes",
                     {counts_of_classes, balanced_accuracy}),
          averaged_row(name, "precision", "tp / (tp + fp)", precision, {}, ZeroByZero::zero),
          averaged_row(name, "recall", "tp / (tp + fn)", recall),
          averaged_row(name, "specificity", "tn / (tn + fp)", specificity),
          averaged_row(name, "f1", "Harmonic mean of precision and recall", f_score),
          averaged_row(name, "fbeta", "Weighted harmonic mean of precision and recall", f_score,
                       {required("beta")}),
          averaged_row(name, "jaccard", "tp / (tp + fp + fn)", jaccard),
          family.row("mcc", "Matthews correlation coefficient", {counts_of_classes, mcc}),
          family.row("kappa", "Cohen's kappa", {counts_of_classes, kappa}, {{"weighting", "none"}}),
          family.row("confusion_matrix", "A row for each target, a column for each prediction",
                     {whole_matrix, matrix}),
          averaged_row("segmentation", "mean_iou", "Intersection over union, of all pixels pooled",
                       jaccard, {{"average", "macro"}}),
          averaged_row("segmentation", "dice", "Dice coefficient, of all pixels pooled", f_score),
          of_classes("segmentation")
              .row("pixel_accuracy", "Share of right pixels", {counts_of_classes, accuracy}),
      });
}

void add_probability_metrics(std::vector<MetricInfo>& table) {
  using namespace probability;
  Family const family{"probabilities", usual_inputs(), task_options() + keep_options()};
  auto const mean = [](Sum sum, bool exponential = false) {
    return Recipe{[sum](Options const& options) { return losses(options, sum); },
                  [=](Group const& group, Options const&) {
                    double const loss = group.sum(sum) / group.tally(0);
                    return one_number(exponential ? std::exp(loss) : loss);
                  }};
  };
  table.insert(
      table.end(),
      {
          family.row("log_loss", "Mean negative log probability of the target", mean(log_loss)),
          family.row("brier", "Mean squared error of the probabilities", mean(brier)),
          family.row("calibration_error", "Gap between confidence and accuracy",
                     {calibration, calibration_error}, {{"bins", "15"}, {"norm", "l1"}}),
          family.row("reliability", "Accuracy against confidence, bin by bin",
                     {calibration, reliability}, {{"bins", "15"}},
                     {"confidence", "accuracy", "weights"}),
          family.row("perplexity", "Exponential of the log loss", mean(log_loss, true),
                     {required("classes"), {"class_axis", "-1"}}),
      });
}

}  // namespace metrikos::streaming

namespace metrikos {

MetricInfo metric_of_outcomes(std::string name, std::string help, OutcomesFormula formula,
                              std::vector<Parameter> const& options) {
  return streaming::averaged_row("custom", std::move(name), std::move(help), std::move(formula),
                                 options);
}

}  // namespace metrikos
