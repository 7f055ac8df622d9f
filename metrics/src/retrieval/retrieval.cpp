#include <fmt/format.h>

#include "comm/src/sort_across.hpp"
#include "metrics/src/retrieval/judge.hpp"
#include "metrics/src/streaming/fold.hpp"
#include "metrics/src/streaming/table.hpp"

namespace metrikos::streaming {
namespace {

using namespace retrieval;

METRIKOS_INLINE bool read_documents(Samples const& samples, double* scores, double* relevance) {
  return samples.read(preds, Rule::number, scores) &&
         samples.read(target, Rule::not_negative, relevance);
}

/// A row is a whole query, so it is judged at once and not kept.
struct JudgeRows {
  Judge judge;

  static Index scratch_size(Index documents) { return 1 + Query::doubles_per_document * documents; }

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& out) const {
    double& gathered = out.scratch[0];
    Query const query(out.scratch + 1, samples.feed.along.extent);
    Index const first = samples.tile_index == 0 ? 0 : Index(gathered);
    if (!read_documents(samples, query.scores + first, query.relevance + first)) return false;
    gathered = double(first + samples.count);
    if (samples.tile_index + 1 == samples.feed.tiles_together)
      judge(query, first + samples.count, out.sums);
    return true;
  }
};

struct OfQuery {
  std::uint64_t query;
  double score;
  double relevance;

  static constexpr int key_words = 1;
  METRIKOS_INLINE std::uint64_t key(int /*word*/) const { return query; }
};

/// Documents with ids wait for `compute`, since a query may have more in any batch of any rank.
struct DocumentRows {
  std::uint32_t* series;
  std::int64_t* ids;
  double* scores;
  double* relevance;

  template <class Rows>
  static DocumentRows in(Rows const& rows) {
    return {rows.template column<std::uint32_t>(0), rows.template column<std::int64_t>(1),
            rows.template column<double>(2), rows.template column<double>(3)};
  }

  KOKKOS_FUNCTION bool operator()(Samples const& samples, Sinks const& /*out*/) const {
    Tile<double> own_scores;
    Tile<double> own_relevance;
    Tile<std::int64_t> own;
    if (!read_documents(samples, own_scores, own_relevance) ||
        !samples.read<std::int64_t>(queries, Rule::whole, own))
      return false;
    samples.write_rows(series, Everywhere{0}, no_series);
    samples.write_rows(ids, own.values, std::int64_t{0});
    samples.write_rows(scores, own_scores.values, 0.0);
    samples.write_rows(relevance, own_relevance.values, 0.0);
    return true;
  }

  METRIKOS_INLINE bool operator()(Index row, OfQuery& item) const {
    item = {ordered(ids[row]), scores[row], relevance[row]};
    return series[row] != no_series;
  }
};

/// Each task takes the queries that start in its share of the documents.
struct JudgeRuns {
  Judge judge;
  Span<OfQuery const> documents;
  Index tasks;
  double* scratch;
  Copies sums;

  KOKKOS_FUNCTION Index next_query(Index from) const {
    if (from == 0) return 0;
    std::uint64_t const query = documents[from - 1].query;
    return partition_point(from, documents.size,
                           [&](Index i) { return documents[i].query == query; });
  }

  KOKKOS_FUNCTION void operator()(Index task) const {
    Cells const own(sums, task, tasks);
    Index const first = next_query(documents.size * task / tasks);
    Index const limit = documents.size * (task + 1) / tasks;
    for (Index begin = first, end = first; begin < limit; begin = end) {
      while (end < documents.size && documents[end].query == documents[begin].query) ++end;
      Query const query(scratch + first * Query::doubles_per_document, end - begin);
      for (Index i = begin; i < end; ++i) {
        query.scores[i - begin] = documents[i].score;
        query.relevance[i - begin] = documents[i].relevance;
      }
      judge(query, end - begin, own);
    }
  }
};

class Rankings final : public Statistic {
 public:
  Rankings(Options const& options, unsigned needs)
      : Statistic(options.k ? fmt::format("the top {} documents", *options.k) : "documents",
                  Reading(options), needs),
        k_(options.k.value_or(Judge::unlimited)) {
    reading.rows_are_queries = true;
  }

  CellCounts cells() const override { return {0, sum_count}; }
  std::vector<Layout::Rows> tables() const override {
    return {{"documents",
             {{"query", DType::int64}, {"score", DType::float64}, {"relevance", DType::float64}}}};
  }

  void fold(Pass const& pass) const override {
    if (pass.feed.data[queries] == nullptr) {
      fold_tiles("metrikos::retrieval::judge_rows", pass, JudgeRows{judge()},
                 JudgeRows::scratch_size(pass.feed.along.extent));
    } else {
      fold_tiles("metrikos::retrieval::record", pass,
                 DocumentRows::in(NewRows(pass, 0, pass.feed.sample_count)));
    }
  }

  void finish(Finish const& finish) const override {
    Region const region("metrikos::retrieval::judge");
    Executor const executor = finish.executor;
    Table const& rows = finish.state.rows(finish.slot.first_table);
    Vector<OfQuery> const documents =
        sorted_across<OfQuery>(executor, finish.comm, rows.size(), DocumentRows::in(rows));
    Vector<double> const scratch(executor, documents.size() * Query::doubles_per_document);
    Index const tasks = lesser(worker_count(executor), documents.size());
    finish.add_sums([&](Copies sums) {
      launch("metrikos::retrieval::judge_runs", executor, tasks,
             JudgeRuns{judge(), documents.span(), tasks, scratch.data(), sums});
    });
  }

 private:
  Judge judge() const { return {k_, (needs & needs_gains) != 0}; }

  Index k_;
};

Recipe mean(Sum sum) {
  auto const statistic = [sum](Options const& options) {
    return std::make_unique<Rankings>(options, sum == ndcg ? needs_gains : 0);
  };
  auto const formula = [sum](Group const& group, Options const& options) {
    Exact const all = group.sum(all_queries);
    Exact const answerable = group.sum(answerable_queries);
    if (sum != precision && !options.zero_division && (all - answerable).sign() != 0) {
      group.warn([&] {
        return fmt::format(
            "{} of {} queries have no relevant document. They are left out, unless zero_division "
            "is set",
            double(all - answerable), double(all));
      });
    }
    if (sum != precision && is_nan(options.zero_division.value_or(undefined)))
      return one_number(group.sum(sum) / answerable);
    return one_number((group.sum(sum) + (all - answerable) * options.zero_division.value_or(0)) /
                      all);
  };
  return {statistic, formula};
}

}  // namespace

void add_retrieval_metrics(std::vector<MetricInfo>& table) {
  Family const family{
      "retrieval", {required("preds"), required("target"), {"mask"}, {"queries"}}, {{"k"}}};
  Parameters const if_none_relevant{{"zero_division"}};
  table.push_back(
      family.row("precision_at_k", "Share of the top k that is relevant", mean(precision)));
  table.push_back(family.row("recall_at_k", "Share of the relevant that is in the top k",
                             mean(recall), if_none_relevant));
  table.push_back(family.row("mrr", "Mean reciprocal rank of the first relevant document",
                             mean(reciprocal_rank), if_none_relevant));
  table.push_back(family.row("map", "Mean average precision of rankings", mean(average_precision),
                             if_none_relevant));
  table.push_back(
      family.row("ndcg", "Normalised discounted cumulative gain", mean(ndcg), if_none_relevant));
}

}  // namespace metrikos::streaming
