#include "metrics/src/detection/bootstrap/population.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"

namespace metrikos::detection {
namespace {

/// Leaves the sizes of the classes in `starts`, each one place late.
void gather_detections(Communicator const& comm, Ranking const& ranking, Population& all) {
  Ranked const after = first_of_later_ranks(comm, ranking);
  Span<Ranked const> const items = ranking.detections.span();
  Vector<Member> members(Executor::host(), items.size);
  Vector<Match> matches;
  std::vector<KeyedCount> sizes;
  for (ClassRun const& run : ranking.runs) {
    Index const matches_before = matches.size();
    for (Index i = run.begin; i < run.end; ++i) {
      auto const& [score, label, image, outcome] = items[i];
      Ranked const& next = i + 1 < items.size ? items[i + 1] : after;
      members[i] = {image, std::uint8_t(outcome.ranges()),
                    (outcome.hits() | outcome.ignored()) != 0,
                    next.image == image && next.falling_score == score && next.label == label};
      if (members[i].matched) matches.push_back({outcome, image});
    }
    sizes.push_back({std::uint64_t(2 * run.class_index), run.end - run.begin});
    sizes.push_back({std::uint64_t(2 * run.class_index + 1), matches.size() - matches_before});
  }
  all.detections = all_gather(comm, std::move(members)).values;
  all.matches = all_gather(comm, std::move(matches)).values;
  for (auto const& [key, size] : sum_by_key(comm, sizes)) {
    ClassStart& start = all.starts[Index(key / 2) + 1];
    (key % 2 == 0 ? start.detection : start.match) = size;
  }
}

struct ClassedTruth {
  std::uint32_t class_index;
  Member member;
};

Vector<ClassedTruth> counted_truths(Executor executor, State const& state,
                                    KeyOrdinals const& images,
                                    std::vector<std::int64_t> const& labels, int block,
                                    int block_count) {
  Index const count = state.keyed_rows(truth_table).size();
  TruthRows const rows = truth_rows(state);
  auto const ordinals = download(executor, images.of_key.data(), images.of_key.size());
  auto const keys = download(executor, rows.images, count);
  auto const own_labels = download(executor, rows.labels, count);
  auto const ranges = download(executor, rows.ranges, count * block_count);
  Vector<ClassedTruth> truths;
  for (Index row = 0; row < count; ++row) {
    Member const member{ordinals[keys[row]], ranges[row * block_count + block], false, false};
    if (member.image == KeyOrdinals::dropped || member.ranges == 0) continue;
    truths.push_back({std::uint32_t(place_of(own_labels[row], labels)), member});
  }
  return truths;
}

}  // namespace

Population gather_population(Executor executor, Communicator const& comm, State const& state,
                             KeyOrdinals const& images, Ranking const& ranking, int block,
                             int block_count) {
  Region const region("metrikos::map::population");
  Index const classes = std::ssize(ranking.labels);
  Population all{
      images.counted, {}, {}, {}, Vector<ClassStart>::zeros(Executor::host(), classes + 1)};
  gather_detections(comm, ranking, all);
  Vector<ClassedTruth> const truths =
      all_gather(comm, counted_truths(executor, state, images, ranking.labels, block, block_count))
          .values;
  for (ClassedTruth const& truth : truths) ++all.starts[truth.class_index + 1].truth;

  std::vector<Index> cursors;
  for (Index index = 0; index < classes; ++index) {
    ClassStart const& start = all.starts[index];
    ClassStart& next = all.starts[index + 1];
    // The kernels count in 32 bits, and the weights are 1 on average.
    if (constexpr Index most = Index{1} << 30; greater(next.detection, next.truth) > most) {
      throw InputError(fmt::format("a bootstrap takes at most {} objects of one class", most));
    }
    next = {start.detection + next.detection, start.match + next.match, start.truth + next.truth};
    cursors.push_back(start.truth);
  }
  all.truths.resize(truths.size());
  for (ClassedTruth const& truth : truths) all.truths[cursors[truth.class_index]++] = truth.member;
  return all;
}

}  // namespace metrikos::detection
