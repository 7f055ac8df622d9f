#include <fmt/format.h>

#include "core/src/precision.hpp"
#include "metrics/src/classification/scores.hpp"
#include "metrics/src/classification/tasks.hpp"
#include "metrics/src/streaming/fold.hpp"

namespace metrikos::streaming::confusion {
namespace {

METRIKOS_VECTORISED void mark_above(double const* scores, int count, double threshold,
                                    std::int32_t* __restrict out) {
  for (int i = 0; i < count; ++i) out[i] = std::int32_t(scores[i] > threshold ? 1.0 : 0.0);
}

METRIKOS_VECTORISED void to_matrix_cells(std::int32_t* __restrict predicted,
                                         std::int32_t const* actual, int count, int classes) {
  for (int i = 0; i < count; ++i) predicted[i] += actual[i] * classes;
}

/// A hit also takes the place of a false alarm, in `spare`, so that each sample has two cells.
METRIKOS_VECTORISED void to_margin_cells(std::int32_t* __restrict predicted,
                                         std::int32_t* __restrict actual, int count, int spare) {
  for (int i = 0; i < count; ++i) {
    bool const right = predicted[i] == actual[i];
    predicted[i] = right ? spare : predicted[i] * margin_count + false_alarm;
    actual[i] = actual[i] * margin_count + (right ? hit : missed);
  }
}

struct CountClasses {
  bool matrix;
  Rule binary_rule;
  double threshold;

  KOKKOS_FUNCTION bool operator()(Samples& samples, Sinks const& out) const {
    int const classes = samples.feed.labels;
    Best best;
    if (samples.feed.classes > 0) {
      if (!find_best(samples, Rule::number, best)) return false;
    } else if (binary_rule == Rule::label) {
      if (!samples.read<std::int32_t>(preds, Rule::label, best.label)) return false;
    } else {
      if (!samples.read<double>(preds, binary_rule, best.score)) return false;
      mark_above(best.score, samples.count, threshold, best.label);
    }
    if (matrix) {
      to_matrix_cells(best.label, samples.label, samples.count, classes);
      out.tally(0, best.label, Index{classes} * classes);
    } else {
      to_margin_cells(best.label, samples.label, samples.count, classes * margin_count);
      out.tally(0, best.label, classes * margin_count + 1);
      out.tally(0, samples.label, classes * margin_count + 1);
    }
    return true;
  }
};

class Classes final : public Statistic {
 public:
  Classes(std::string name, Reading reading, unsigned needs, CountClasses step)
      : Statistic(std::move(name), std::move(reading), needs), step_(step) {}

  CellCounts cells() const override {
    return {has_matrix(*this) ? reading.labels * reading.labels
                              : reading.labels * margin_count + 1};
  }

  void fold(Pass const& pass) const override {
    CountClasses step = step_;
    step.matrix = has_matrix(*this);
    // The logit of a threshold is no number that a user wrote or stored.
    if (step.binary_rule == Rule::probability)
      step.threshold = in_precision_of(pass.feed.type[preds], step.threshold);
    // Whole probabilities are labels already.
    if (step.binary_rule == Rule::probability && !is_floating(pass.feed.type[preds]) &&
        step.threshold < 1) {
      step.binary_rule = Rule::label;
    }
    fold_tiles("metrikos::classification::confusion", pass, step);
  }

 private:
  CountClasses step_;
};

struct CountEvents {
  double below_threshold[2];  // of preds and target

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    Tile<double> values;
    Tile<std::int32_t> events[2];
    for (int input = preds; input <= target; ++input) {
      if (!samples.read<double>(Operand(input), Rule::number, values)) return false;
      mark_above(values, samples.count, below_threshold[input], events[input]);
    }
    to_matrix_cells(events[preds], events[target], samples.count, 2);
    out.tally(0, events[preds], 4);
    return true;
  }
};

class Events final : public Statistic {
 public:
  explicit Events(Options const& options)
      : Statistic(fmt::format("events from {}", *options.threshold), Reading(options)),
        threshold_(*options.threshold) {}

  CellCounts cells() const override { return {4}; }
  void fold(Pass const& pass) const override {
    auto const below = [&](Operand input) {
      return std::nextafter(in_precision_of(pass.feed.type[input], threshold_), -infinity);
    };
    fold_tiles("metrikos::classification::events", pass,
               CountEvents{{below(preds), below(target)}});
  }

 private:
  double threshold_;
};

/// Of equal scores, those before `own` are ahead of it.
METRIKOS_VECTORISED Index count_ahead(double const* scores, int count, double score, Index own) {
  auto const before = int(greater<Index>(0, lesser<Index>(own, count)));
  Index ahead = 0;
  for (int i = 0; i < before; ++i) ahead += scores[i] >= score ? 1 : 0;
  for (int i = before; i < count; ++i) ahead += scores[i] > score ? 1 : 0;
  return ahead;
}

METRIKOS_VECTORISED void add_if_ahead(double const* scores, int count, double label,
                                      double const* own_scores, std::int32_t const* own_labels,
                                      double* __restrict ahead) {
  for (int i = 0; i < count; ++i) {
    double const tied = label < own_labels[i] ? 1 : 0;
    ahead[i] += scores[i] > own_scores[i] ? 1 : scores[i] == own_scores[i] ? tied : 0;
  }
}

struct CountTopK {
  double k;
  int series;  // 1, or one for each class

  KOKKOS_FUNCTION bool operator()(Samples& samples, Sinks const& out) const {
    Feed const& feed = samples.feed;
    Tile<double> own;
    Tile<double> scores;
    Tile<double> ahead;
    find_target_scores(samples, own);
    for (int i = 0; i < samples.count; ++i) ahead[i] = 0;
    for (int i = 0; feed.by_rows && i < samples.count; ++i) {
      for (Index first = 0; first < feed.classes; first += tile_size) {
        int const size = row_piece(samples, first);
        load(samples.scores(i, first), size, scores);
        double highest = 0;
        if (!all_within(scores, size, -infinity, infinity)) {
          return check_piece<double>(samples, Rule::number, i, first, scores, highest);
        }
        ahead[i] += double(count_ahead(scores, size, own[i], samples.label[i] - first));
      }
    }
    for (Index label = 0; !feed.by_rows && label < feed.classes; ++label) {
      if (!samples.read<double>(preds, Rule::number, scores, label)) return false;
      add_if_ahead(scores, samples.count, double(label), own, samples.label, ahead);
    }
    int const step = series > 1 ? 2 : 0;
    for (int i = 0; i < samples.count; ++i) {
      samples.label[i] = samples.label[i] * step + int(ahead[i] < k);
    }
    out.tally(0, samples.label, 2 * series);
    return true;
  }
};

}  // namespace

std::unique_ptr<Statistic> of_classes(Options const& options, unsigned needs) {
  Reading reading = reading_of_task(options, Reading::or_labels, true);
  if (task_of(options) == Task::multiclass) {
    return std::make_unique<Classes>("classes", reading, needs, CountClasses{{}, Rule::label, 0});
  }
  double const threshold = *options.threshold;
  if (threshold < 0 || threshold > 1) throw InputError("threshold is a probability, from 0 to 1");
  CountClasses const step =
      *options.logits
          ? CountClasses{{}, Rule::number, logarithm(threshold) - logarithm(1 - threshold)}
          : CountClasses{{}, Rule::probability, threshold};
  return std::make_unique<Classes>(
      fmt::format("{} above {}", *options.logits ? "logits" : "probabilities", threshold), reading,
      needs, step);
}

std::unique_ptr<Statistic> of_events(Options const& options) {
  return std::make_unique<Events>(options);
}

std::unique_ptr<Statistic> of_top_k(Options const& options, bool by_class) {
  Index const series = by_class ? *options.classes : 1;
  return std::make_unique<Stepping<CountTopK>>(
      "metrikos::classification::top_k",
      fmt::format("top {}{}", *options.k, by_class ? " by class" : ""),
      reading_of_task(options, Reading::always, false), CellCounts{2 * series},
      CountTopK{double(*options.k), int(series)});
}

}  // namespace metrikos::streaming::confusion
