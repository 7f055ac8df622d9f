#include <cmath>

#include "metrics/src/streaming/fold.hpp"
#include "metrics/src/streaming/table.hpp"

namespace metrikos::streaming {
namespace {

enum Need : std::uint8_t { needs_crps = 1, needs_spread = 2, needs_ranks = 4 };

/// For each sample: the sums of the members' distances to the target, of the distances of all
/// pairs of members, and of their squared distances to their mean.
enum Sum : std::uint8_t { errors, distances, deviations, sum_count };

/// Tally 0 is the total weight, and those of the ranks follow. A sample that ties with members is
/// shared among its ranks, in the sums after `sum_count`.
constexpr Index first_rank = 1;

/// A tile of samples, member by member.
struct Members {
  double* values;
  int size;
  int stride;
  int count;

  METRIKOS_INLINE double* operator[](int member) const { return values + Index{member} * stride; }
};

METRIKOS_INLINE void order_pair(double* __restrict low, double* __restrict high, int count) {
  for (int i = 0; i < count; ++i) {
    double const a = low[i];
    double const b = high[i];
    low[i] = a < b ? a : b;
    high[i] = a > b ? a : b;
  }
}

/// Batcher's merge exchange. Its steps do not depend on the values, so a vector sorts many samples.
METRIKOS_VECTORISED void sort_members(Members members) {
  int top = 1;
  while (2 * top < members.size) top *= 2;
  for (int p = top; p > 0; p /= 2) {
    for (int q = 2 * top, distance = p, side = 0; q > p; q /= 2, distance = q - p, side = p) {
      for (int i = 0; i + distance < members.size; ++i) {
        if ((i & p) == side) order_pair(members[i], members[i + distance], members.count);
      }
    }
  }
}

/// Each gap between neighbours lies between a known number of pairs, and no term is negative.
METRIKOS_VECTORISED void crps_terms(Members sorted, double const* truth, double* __restrict error,
                                    double* __restrict distance) {
  for (int i = 0; i < sorted.count; ++i) error[i] = fabs(sorted[0][i] - truth[i]);
  for (int i = 0; i < sorted.count; ++i) distance[i] = 0;
  for (int member = 1; member < sorted.size; ++member) {
    double const pairs = double(member) * (sorted.size - member);
    double const* const own = sorted[member];
    double const* const below = sorted[member - 1];
    for (int i = 0; i < sorted.count; ++i) {
      error[i] += fabs(own[i] - truth[i]);
      distance[i] += pairs * (own[i] - below[i]);
    }
  }
}

METRIKOS_VECTORISED void spread_terms(Members members, double* __restrict mean,
                                      double* __restrict squares) {
  double const* const base = members[0];
  for (int i = 0; i < members.count; ++i) mean[i] = squares[i] = 0;
  for (int member = 1; member < members.size; ++member) {
    for (int i = 0; i < members.count; ++i) mean[i] += members[member][i] - base[i];
  }
  for (int i = 0; i < members.count; ++i) mean[i] /= members.size;
  for (int member = 0; member < members.size; ++member) {
    for (int i = 0; i < members.count; ++i) {
      double const deviation = members[member][i] - base[i] - mean[i];
      squares[i] += deviation * deviation;
    }
  }
}

/// Gives the members below each truth and those equal to it, and tells whether any is.
METRIKOS_VECTORISED bool rank_truth(Members members, double const* truth,
                                    std::int32_t* __restrict below, std::int32_t* __restrict tied) {
  Tile<std::int64_t> both;
  for (int i = 0; i < members.count; ++i) both[i] = 0;
  for (int member = 0; member < members.size; ++member) {
    for (int i = 0; i < members.count; ++i) {
      double const value = members[member][i];
      both[i] += std::int64_t(value < truth[i]) + (value == truth[i] ? std::int64_t{1} << 32 : 0);
    }
  }
  std::int32_t any = 0;
  for (int i = 0; i < members.count; ++i) {
    below[i] = std::int32_t(both[i]);
    any |= tied[i] = std::int32_t(both[i] >> 32);
  }
  return any != 0;
}

struct ScoreEnsembles {
  unsigned needs;

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    Members const members{out.scratch, int(samples.feed.classes), samples.feed.tile_length,
                          samples.count};
    Tile<double> truth;
    Tile<double> first;
    Tile<double> second;
    if (!samples.read<double>(target, Rule::finite, truth)) return false;
    for (int member = 0; member < members.size; ++member) {
      if (!samples.read(preds, Rule::finite, members[member], member)) return false;
    }
    out.tally(0);
    if ((needs & needs_spread) != 0) {
      spread_terms(members, first, second);
      out.add(deviations, second);
    }
    if ((needs & needs_ranks) != 0) add_ranks(samples, out, members, truth);
    if ((needs & needs_crps) != 0) {
      sort_members(members);
      crps_terms(members, truth, first, second);
      out.add(errors, first);
      out.add(distances, second);
    }
    return true;
  }

  KOKKOS_FUNCTION static void add_ranks(Samples const& samples, Sinks const& out, Members members,
                                        double const* truth) {
    Tile<std::int32_t> below;
    Tile<std::int32_t> tied;
    if (!rank_truth(members, truth, below, tied) && !samples.weighted())
      return out.counts.count_each(first_rank, below, samples.count);
    for (int i = 0; i < samples.count; ++i) {
      auto const rank = Index(below[i]);
      if (tied[i] == 0 && !samples.weighted()) {
        out.counts.count(first_rank + rank, 1);
        continue;
      }
      // The share starts at one rank and stops at another, however many lie between.
      double const share = (samples.weighted() ? samples.weight[i] : 1.0) / (tied[i] + 1);
      out.sums.add(sum_count + rank, share);
      out.sums.add(sum_count + rank + tied[i] + 1, -share);
    }
  }
};

class Ensembles final : public Statistic {
 public:
  Ensembles(Options const& options, unsigned needs)
      : Statistic("ensembles", Reading(options), needs) {
    reading.scores = Reading::always;
    reading.class_axis = *options.member_axis;
    reading.classes = *options.members;
    reading.classes_option = "members";
    reading.keeps_tiles = true;
  }

  CellCounts cells() const override {
    if ((needs & needs_ranks) == 0) return {1, sum_count};
    return {first_rank + reading.classes + 1, sum_count + reading.classes + 2};
  }

  void fold(Pass const& pass) const override {
    fold_tiles("metrikos::forecast::ensembles", pass, ScoreEnsembles{needs},
               reading.classes * pass.feed.tile_length);
  }
};

void warn_of_one_member(Group const& group, Options const& options) {
  if (*options.members == 1) group.warn([] { return "it is undefined for a single member"; });
}

std::vector<Values> crps(Group const& group, Options const& options) {
  Index const members = *options.members;
  if (*options.fair) warn_of_one_member(group, options);
  Index const others = *options.fair ? members - 1 : members;
  return one_number((group.sum(errors) * others - group.sum(distances)) /
                    (group.tally(0) * members * others));
}

std::vector<Values> spread(Group const& group, Options const& options) {
  warn_of_one_member(group, options);
  return one_number(std::sqrt(group.sum(deviations) / (group.tally(0) * (*options.members - 1))));
}

std::vector<Values> rank_histogram(Group const& group, Options const& options) {
  Values histogram{{}, {*options.members + 1}};
  Exact shared;
  for (Index rank = 0; rank <= *options.members; ++rank) {
    shared += group.sum(sum_count + rank);
    histogram.data.push_back(double(group.tally(first_rank + rank) + shared));
  }
  return {histogram};
}

Recipe recipe(Need need, Formula formula) {
  return {[need](Options const& options) { return std::make_unique<Ensembles>(options, need); },
          std::move(formula)};
}

}  // namespace

void add_forecast_metrics(std::vector<MetricInfo>& table) {
  Family const family{"forecasts", usual_inputs(),
                      keep_options() + Parameters{required("members"), {"member_axis", "1"}}};
  table.push_back(family.row("crps", "Continuous ranked probability score of an ensemble",
                             recipe(needs_crps, crps), {{"fair", "false"}}));
  table.push_back(family.row("spread", "Root of the mean variance of an ensemble",
                             recipe(needs_spread, spread)));
  table.push_back(family.row("rank_histogram", "Weight of the target's ranks among the members",
                             recipe(needs_ranks, rank_histogram)));
}

}  // namespace metrikos::streaming
