#include <fmt/format.h>

#include "metrics/src/classification/scores.hpp"
#include "metrics/src/classification/tasks.hpp"
#include "metrics/src/streaming/fold.hpp"

namespace metrikos::streaming::probability {
namespace {

/// From the score of class 1 to that of the true class.
METRIKOS_VECTORISED void face_target(double* __restrict scores, std::int32_t const* labels,
                                     int count, bool logits) {
  double const whole = logits ? 0 : 1;
  for (int i = 0; i < count; ++i) {
    double const label = labels[i];
    scores[i] = (2 * label - 1) * scores[i] + (1 - label) * whole;
  }
}

/// As in scikit-learn, a probability below the spacing of doubles at 1 counts as that.
METRIKOS_VECTORISED void loss_of_probability(double const* own, int count, double* __restrict out) {
  for (int i = 0; i < count; ++i) out[i] = -logarithm(greater(own[i], DBL_EPSILON));
}

METRIKOS_VECTORISED void loss_of_logit(double const* own, int count, double* __restrict out) {
  for (int i = 0; i < count; ++i) {
    out[i] = greater(0.0, -own[i]) + log_of_one_plus(exp_of_negative(-fabs(own[i])));
  }
}

struct AddLosses {
  unsigned needs;
  bool logits;

  KOKKOS_FUNCTION bool wants(Sum sum) const { return (needs >> sum & 1) != 0; }

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    out.tally(0);
    return samples.feed.classes > 0 ? of_classes(samples, out) : of_one_score(samples, out);
  }

  KOKKOS_FUNCTION bool of_one_score(Samples const& samples, Sinks const& out) const {
    int const count = samples.count;
    Tile<double> scores;
    Tile<double> terms;
    if (!samples.read<double>(preds, logits ? Rule::number : Rule::probability, scores))
      return false;
    if (wants(brier) && !logits) {
      for (int i = 0; i < count; ++i)
        terms[i] = (scores[i] - samples.label[i]) * (scores[i] - samples.label[i]);
      out.add(brier, terms);
    }
    if (!logits && !wants(log_loss)) return true;
    face_target(scores, samples.label, count, logits);
    if (wants(brier) && logits) {
      for (int i = 0; i < count; ++i) terms[i] = -scores[i];
      take_sigmoid(terms, count);
      for (int i = 0; i < count; ++i) terms[i] *= terms[i];
      out.add(brier, terms);
    }
    if (!wants(log_loss)) return true;
    logits ? loss_of_logit(scores, count, terms) : loss_of_probability(scores, count, terms);
    out.add(log_loss, terms);
    return true;
  }

  KOKKOS_FUNCTION bool of_classes(Samples const& samples, Sinks const& out) const {
    int const count = samples.count;
    Best best;
    Tile<double> own;
    Tile<double> others;
    Tile<double> terms;
    if (!find_best(samples, logits ? Rule::logit : Rule::probability, best)) return false;
    find_target_scores(samples, own);
    if (logits) sum_of_others(samples, Summand::odds, best, best.label, others);
    if (wants(log_loss)) {
      if (logits) {
        for (int i = 0; i < count; ++i) terms[i] = others[i];
        take_log_of_one_plus(terms, count);
        for (int i = 0; i < count; ++i) terms[i] += best.score[i] - own[i];
      } else {
        loss_of_probability(own, count, terms);
      }
      out.add(log_loss, terms);
    }
    if (!wants(brier)) return true;
    sum_of_others(samples, logits ? Summand::squared_odds : Summand::square, best, samples.label,
                  terms);
    if (logits) {
      take_softmax(own, count, best.score, others);
      for (int i = 0; i < count; ++i) terms[i] /= (1 + others[i]) * (1 + others[i]);
    }
    for (int i = 0; i < count; ++i) terms[i] += (1 - own[i]) * (1 - own[i]);
    out.add(brier, terms);
    return true;
  }
};

class Losses final : public Statistic {
 public:
  Losses(Options const& options, Sum needed)
      : Statistic(*options.logits ? "losses of logits" : "losses",
                  reading_of_task(options, Reading::always, false), 1U << needed),
        logits_(*options.logits) {}

  CellCounts cells() const override { return {1, sum_count}; }
  void fold(Pass const& pass) const override {
    fold_tiles("metrikos::probability::losses", pass, AddLosses{needs, logits_});
  }

 private:
  bool logits_;
};

struct BinConfidences {
  int bins;
  bool logits;

  KOKKOS_FUNCTION bool operator()(Samples& samples, Sinks const& out) const {
    int const count = samples.count;
    Best best;
    double* const confidence = best.score;
    std::int32_t* const right = samples.label;
    if (samples.feed.classes == 0) {
      if (!samples.read(preds, logits ? Rule::number : Rule::probability, confidence)) return false;
      if (logits) take_sigmoid(confidence, count);
    } else {
      if (!find_best(samples, logits ? Rule::logit : Rule::probability, best)) return false;
      if (logits) {
        Tile<double> others;
        sum_of_others(samples, Summand::odds, best, best.label, others);
        for (int i = 0; i < count; ++i) confidence[i] = 1 / (1 + others[i]);
      }
      for (int i = 0; i < count; ++i) right[i] = int(right[i] == best.label[i]);
    }
    std::int32_t* const cells = best.label;
    find_bins(confidence, count,
              {0, 1, bins, !logits && samples.feed.type[preds] == DType::float32}, true, 0, cells);
    if (samples.weighted()) weigh(confidence, samples.weight, count);
    for (int i = 0; i < count; ++i) out.sums.add(cells[i], confidence[i]);
    for (int i = 0; i < count; ++i) cells[i] = 2 * cells[i] + right[i];
    out.tally(0, cells, 2 * Index{bins});
    return true;
  }
};

}  // namespace

std::unique_ptr<Statistic> losses(Options const& options, Sum needed) {
  return std::make_unique<Losses>(options, needed);
}

std::unique_ptr<Statistic> calibration(Options const& options) {
  Index const bins = *options.bins;
  return std::make_unique<Stepping<BinConfidences>>(
      "metrikos::probability::calibration",
      fmt::format("{} bins of {}", bins, *options.logits ? "logits" : "confidence"),
      reading_of_task(options, Reading::always, false), CellCounts{2 * bins, bins},
      BinConfidences{int(bins), *options.logits});
}

}  // namespace metrikos::streaming::probability
