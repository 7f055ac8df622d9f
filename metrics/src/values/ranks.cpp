#include "metrics/src/curves/ties.hpp"
#include "metrics/src/streaming/fold.hpp"
#include "metrics/src/values/moments.hpp"

namespace metrikos::streaming {
namespace {

using Item = SortedWithPayload;

struct Pairs {
  std::uint32_t* series;
  double* values[2];  // of preds and target

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    for (int input = preds; input <= target; ++input) {
      Tile<double> own;
      if (!samples.read<double>(Operand(input), Rule::number, own)) return false;
      samples.write_rows(values[input], own.values, 0.0);
    }
    samples.write_rows(series, Everywhere{std::uint32_t(samples.offset[group])}, no_series);
    out.tally(0);
    return true;
  }

  METRIKOS_INLINE bool operator()(Index row, Item& item) const {
    item = {{ordered(values[preds][row]), series[row], 1}, values[target][row]};
    return series[row] != no_series;
  }
};

/// Gives the items of each tie twice their mean rank, which is a whole number.
template <class Use>
METRIKOS_INLINE void for_each_rank(Item const* items, Chunk<std::int64_t> const& chunk, Use& use) {
  for (Index begin = chunk.begin, end = begin; begin < chunk.end; begin = end) {
    while (end < chunk.end && items[end].value == items[begin].value) ++end;
    auto const rank = double(2 * (chunk.before.positives - chunk.begin) + begin + end);
    for (Index i = begin; i < end; ++i) use(i, rank);
  }
}

/// Readies the items for the sort by target, with the rank by preds as their payload.
struct SwapInRanks {
  Item* items;
  Chunk<std::int64_t> const* chunks;

  METRIKOS_INLINE void operator()(Index i, double rank) const {
    items[i].value = ordered(items[i].payload);
    items[i].payload = rank;
  }
  KOKKOS_FUNCTION void operator()(Index chunk) const { for_each_rank(items, chunks[chunk], *this); }
};

struct RankPairs {
  Item const* items;
  Cells sums;
  Tile<double> by_preds;
  Tile<double> by_target;
  int count = 0;

  METRIKOS_INLINE RankPairs(Item const* items, Cells sums) : items(items), sums(sums) {}
  METRIKOS_INLINE void operator()(Index i, double rank) {
    by_preds[count] = items[i].payload;
    by_target[count] = rank;
    if (++count == tile_size) flush();
  }
  KOKKOS_FUNCTION void flush() {
    Moments{moment_terms, sums, count, nullptr}.add(by_preds, by_target);
    count = 0;
  }
};

struct AddRankMoments {
  Item const* items;
  Span<Chunk<std::int64_t> const> chunks;
  Copies sums;
  Index words_per_series;

  KOKKOS_FUNCTION void operator()(Index index) const {
    auto const& chunk = chunks[index];
    Index const series = items[chunk.series_begin].series;
    RankPairs pairs(items, Cells(sums, index, chunks.size).after(series * words_per_series));
    for_each_rank(items, chunk, pairs);
    pairs.flush();
  }
};

class MomentsOfRanks final : public Statistic {
 public:
  explicit MomentsOfRanks(Reading reading) : Statistic("ranks", std::move(reading), moment_terms) {}

  CellCounts cells() const override { return {1, std::popcount(moment_terms)}; }
  std::vector<Layout::Rows> tables() const override {
    return {{"pairs", {{"preds", DType::float64}, {"target", DType::float64}}}};
  }

  void fold(Pass const& pass) const override {
    fold_tiles("metrikos::values::pairs", pass, pairs_in(NewRows(pass, 0, pass.feed.sample_count)));
  }

  void finish(Finish const& finish) const override {
    Region const region("metrikos::values::rank");
    Executor const executor = finish.executor;
    Table const& rows = finish.state.rows(finish.slot.first_table);
    Vector<Item> items = sorted_across<Item>(executor, finish.comm, rows.size(), pairs_in(rows));
    auto ties = find_ties(executor, finish.comm, items, Unweighted{});
    launch("metrikos::values::swap_in_ranks", executor, ties.chunks.size(),
           SwapInRanks{items.data(), ties.chunks.data()});

    items =
        sorted_across<Item>(executor, finish.comm, items.size(), StoredItems<Item>{items.data()});
    ties = find_ties(executor, finish.comm, items, Unweighted{});
    finish.add_sums([&](Copies sums) {
      launch("metrikos::values::rank_moments", executor, ties.chunks.size(),
             AddRankMoments{items.data(), ties.chunks.span(), sums,
                            cells().sums * ExactSum::word_count});
    });
  }

 private:
  template <class Rows>
  static Pairs pairs_in(Rows const& rows) {
    return {rows.template column<std::uint32_t>(0),
            {rows.template column<double>(1), rows.template column<double>(2)}};
  }
};

}  // namespace

std::unique_ptr<Statistic> moments_of_ranks(Reading reading) {
  return std::make_unique<MomentsOfRanks>(std::move(reading));
}

}  // namespace metrikos::streaming
