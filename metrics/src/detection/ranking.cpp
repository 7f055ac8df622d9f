#include "metrics/src/detection/ranking.hpp"

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/sort_across.hpp"
#include "core/src/runs.hpp"
#include "metrics/src/detection/explain/oracles.hpp"

namespace metrikos::detection {
namespace {

struct ScoredDetections {
  DetectionRows rows;
  std::uint32_t const* image_ordinals;
  int block;
  int block_count;

  METRIKOS_INLINE bool operator()(Index row, Ranked& ranked) const {
    ranked = {~ordered(rows.scores[row]), label_key(rows.labels[row]),
              image_ordinals[rows.images[row]], rows.outcomes[row * block_count + block]};
    return ranked.image != KeyOrdinals::dropped && ranked.outcome.rank() != Outcome::unscored;
  }
};

// Objects are counted by kind: a label, a bit for detections, and a truth's area ranges.
constexpr int kind_bits = block_ranges + 1;
constexpr std::uint64_t detection_kind = 1U << block_ranges;

struct TruthKind {
  std::uint64_t bits;

  static constexpr int key_words = 1;
  METRIKOS_INLINE std::uint64_t key(int /*word*/) const { return bits; }
};

struct ScoredTruths {
  TruthRows rows;
  std::uint32_t const* image_ordinals;
  int block;
  int block_count;

  METRIKOS_INLINE bool operator()(Index row, TruthKind& kind) const {
    kind.bits = std::uint64_t{label_key(rows.labels[row])} << kind_bits |
                rows.ranges[row * block_count + block];
    return image_ordinals[rows.images[row]] != KeyOrdinals::dropped;
  }
};

std::vector<std::int64_t> labels_of(DetectionOptions const& options,
                                    std::vector<KeyedCount> const& kinds) {
  if (options.class_agnostic) return {agnostic_label};
  if (options.classes) return *options.classes;
  std::vector<std::int64_t> labels;
  for (KeyedCount const& kind : kinds) {
    std::int64_t const label = label_of_key(kind.key >> kind_bits);
    if (labels.empty() || labels.back() != label) labels.push_back(label);
  }
  return labels;
}

Ranking ranking_of(Executor executor, Communicator const& comm, DetectionOptions const& options,
                   Vector<Ranked> detections, Index truth_count, ScoredTruths const& truths) {
  std::vector<KeyedCount> kinds;
  for (Run const& run : runs_of(executor, sorted<TruthKind>(executor, truth_count, truths))) {
    kinds.push_back({run.key, run.end - run.begin});
  }

  Ranking ranking;
  ranking.detections = std::move(detections);
  std::vector<Run> const runs = runs_of(executor, ranking.detections);
  for (Run const& run : runs)
    kinds.push_back({run.key << kind_bits | detection_kind, run.end - run.begin});
  kinds = sum_by_key(comm, kinds);

  ranking.labels = labels_of(options, kinds);
  auto const class_of = [&](std::uint64_t key) {
    return place_of(label_of_key(key), ranking.labels);
  };
  for (Run const& run : runs) ranking.runs.push_back({class_of(run.key), run.begin, run.end});
  ranking.truths.resize(ranking.labels.size());
  ranking.detection_counts.resize(ranking.labels.size());
  for (auto const& [key, count] : kinds) {
    if ((key & detection_kind) != 0) ranking.detection_counts[class_of(key >> kind_bits)] = count;
    for (int range = 0; range < block_ranges; ++range) {
      if ((key >> range & 1) != 0) ranking.truths[class_of(key >> kind_bits)][range] += count;
    }
  }
  return ranking;
}

}  // namespace

Index place_of(std::int64_t label, std::vector<std::int64_t> const& labels) {
  auto const found = std::ranges::lower_bound(labels, label);
  if (found != labels.end() && *found == label) return found - labels.begin();
  throw InputError(
      fmt::format("the state is damaged: it has the class {}, which is not scored", label));
}

Ranking rank_detections(Executor executor, Communicator const& comm, State const& state,
                        DetectionOptions const& options, KeyOrdinals const& images, int block) {
  Region const region("metrikos::map::rank");
  int const blocks = block_count(options);
  ScoredDetections const detections{detection_rows(state), images.of_key.data(), block, blocks};
  return ranking_of(
      executor, comm, options,
      sorted_across<Ranked>(executor, comm, state.keyed_rows(detection_table).size(), detections),
      state.keyed_rows(truth_table).size(),
      {truth_rows(state), images.of_key.data(), block, blocks});
}

Ranking rank_for_oracles(Executor executor, Communicator const& comm, State const& state,
                         DetectionOptions const& options, KeyOrdinals const& images) {
  Index const count = state.keyed_rows(detection_table).size();
  OracleDetections const detections{
      detection_rows(state), blame_rows(state), blame_rules(options), images.of_key.data(), count,
      block_count(options)};
  TruthRows truths = truth_rows(state);
  truths.ranges = detections.blame.fates;
  return ranking_of(executor, comm, options,
                    sorted_across<Ranked>(executor, comm, 2 * count, detections),
                    state.keyed_rows(truth_table).size(), {truths, images.of_key.data(), 0, 1});
}

Ranked first_of_later_ranks(Communicator const& comm, Ranking const& ranking) {
  auto const firsts = all_gather(
      comm,
      std::span(ranking.detections.data(), std::size_t{ranking.detections.empty() ? 0U : 1U}));
  Index const next = firsts.starts[comm.rank() + 1];
  return next < firsts.values.size() ? firsts[next] : Ranked{};
}

}  // namespace metrikos::detection
