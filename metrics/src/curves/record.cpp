#include <fmt/format.h>

#include "metrics/src/classification/scores.hpp"
#include "metrics/src/curves/curves.hpp"
#include "metrics/src/streaming/fold.hpp"

namespace metrikos::streaming::curves {
namespace {

struct RecordScores {
  bool logits;
  int thresholds;  // 0 for an exact curve
  int series_per_group;
  // The batch's rows.
  std::uint32_t* tags;
  double* row_scores;
  double* row_weights;

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    int const count = samples.count;
    Tile<double> scores;
    if (samples.feed.classes == 0) {
      // An exact curve needs only the order, which a sigmoid would blur.
      Rule const rule = logits || thresholds == 0 ? Rule::number : Rule::probability;
      if (!samples.read<double>(preds, rule, scores)) return false;
      if (logits && thresholds > 0) take_sigmoid(scores, count);
      record(samples, out, scores, 0, 1);
      return true;
    }
    Best best;
    Tile<double> others;
    if (logits) {
      if (!find_best(samples, Rule::logit, best)) return false;
      sum_of_others(samples, Summand::odds, best, best.label, others);
      if (thresholds == 0) take_log_of_one_plus(others, count);
    }
    for (Index label = 0; label < samples.feed.classes; ++label) {
      if (!samples.read<double>(preds, logits ? Rule::logit : Rule::probability, scores, label))
        return false;
      if (logits && thresholds > 0) take_softmax(scores, count, best.score, others);
      for (int i = 0; logits && thresholds == 0 && i < count; ++i) {
        scores[i] = scores[i] - best.score[i] - others[i];
      }
      record(samples, out, scores, label, std::int32_t(label));
    }
    return true;
  }

  KOKKOS_FUNCTION void record(Samples const& samples, Sinks const& out, double const* scores,
                              Index column, std::int32_t positive) const {
    int const count = samples.count;
    Index const series = series_per_group == 1 ? 0 : column;
    Tile<std::int32_t> cells;
    if (thresholds > 0) {
      bool const of_floats = !logits && samples.feed.type[preds] == DType::float32;
      find_bins(scores, count, {0, 1, thresholds - 1, of_floats}, false, 0, cells);
      for (int i = 0; i < count; ++i) cells[i] = 2 * cells[i] + int(samples.label[i] == positive);
      out.tally(series * 2 * thresholds, cells, 2 * Index{thresholds});
      return;
    }
    for (int i = 0; i < count; ++i) cells[i] = int(samples.label[i] == positive);
    out.tally(series * 2, cells, 2);
    Index const first = column * samples.feed.sample_count;
    auto const tag = std::uint32_t(2 * (samples.offset[group] * series_per_group + series));
    samples.write_rows(tags + first, Tagged{tag, cells}, no_series);
    samples.write_rows(row_scores + first, scores, 0.0);
    if (samples.weighted()) samples.write_rows(row_weights + first, samples.weight.values, 0.0);
  }

  struct Tagged {
    std::uint32_t tag;
    std::int32_t const* positive;

    KOKKOS_FUNCTION std::uint32_t operator[](int i) const { return tag + positive[i]; }
  };
};

class RankedScores final : public Statistic {
 public:
  RankedScores(Reading reading, unsigned needs, RecordScores step)
      : Statistic(fmt::format("{} series of {} at {} thresholds", step.series_per_group,
                              step.logits ? "logits" : "scores",
                              step.thresholds == 0 ? "all" : std::to_string(step.thresholds)),
                  std::move(reading), needs),
        step_(step) {}

  bool exact() const { return step_.thresholds == 0; }

  CellCounts cells() const override {
    Index const series = step_.series_per_group;
    return exact() ? CellCounts{2 * series, sum_count * series}
                   : CellCounts{2 * series * step_.thresholds};
  }

  std::vector<Layout::Rows> tables() const override {
    if (!exact()) return {};
    Column const score{"score", DType::float64};
    return {{"scores", {score}}, {"weighted scores", {score, {"weight", DType::float64}}}};
  }

  void fold(Pass const& pass) const override {
    RecordScores step = step_;
    if (exact()) {
      bool const weighted = pass.feed.data[weights] != nullptr;
      NewRows const rows(pass, int(weighted),
                         pass.feed.sample_count * greater<Index>(pass.feed.classes, 1));
      step.tags = rows.column<std::uint32_t>(0);
      step.row_scores = rows.column<double>(1);
      if (weighted) step.row_weights = rows.column<double>(2);
    }
    fold_tiles("metrikos::curves::record", pass, step);
  }

  void finish(Finish const& finish) const override {
    if (exact()) scan_rows(finish, needs);
  }

 private:
  RecordScores step_;
};

}  // namespace

std::unique_ptr<Statistic> ranked_scores(Options const& options, unsigned needs) {
  bool const pooled = options.average == Average::micro;
  Reading reading = reading_of_task(options, Reading::always, !pooled);
  RecordScores const step{*options.logits,
                          int(options.thresholds.value_or(0)),
                          pooled ? 1 : int(greater<Index>(reading.classes, 1)),
                          {},
                          {},
                          {}};
  return std::make_unique<RankedScores>(std::move(reading), needs, step);
}

}  // namespace metrikos::streaming::curves
