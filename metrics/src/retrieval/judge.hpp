#pragma once

#include "core/src/cells.hpp"
#include "core/src/elementary.hpp"
#include "core/src/serial_sort.hpp"

namespace metrikos::streaming::retrieval {

/// Sums over the queries. The last four are of those that have a relevant document.
enum Sum : std::uint8_t {
  all_queries,
  answerable_queries,
  precision,
  recall,
  reciprocal_rank,
  average_precision,
  ndcg,
  sum_count
};

inline constexpr unsigned needs_gains = 1;

struct Document {
  double score;
  double relevance;
};

/// Of tied documents the least relevant is first, so that their order of arrival cannot matter.
struct RanksHigher {
  METRIKOS_INLINE bool operator()(Document const& a, Document const& b) const {
    return a.score > b.score || (a.score == b.score && a.relevance < b.relevance);
  }
};

struct MoreRelevant {
  METRIKOS_INLINE bool operator()(Document const& a, Document const& b) const {
    return a.relevance > b.relevance;
  }
};

METRIKOS_VECTORISED Index count_relevant(double const* relevance, Index count) {
  Index found = 0;
  for (Index i = 0; i < count; ++i) found += relevance[i] > 0 ? 1 : 0;
  return found;
}

METRIKOS_VECTORISED Index count_irrelevant_from(double least, double const* scores,
                                                double const* relevance, Index count) {
  Index found = 0;
  for (Index i = 0; i < count; ++i) found += ((scores[i] >= least) & (relevance[i] <= 0)) ? 1 : 0;
  return found;
}

/// Copies the relevant documents that reach a score, and returns their number.
METRIKOS_VECTORISED Index collect_relevant_from(double least, double const* scores,
                                                double const* relevance, Index count,
                                                Document* __restrict out) {
  Index found = 0;
  for (Index first = 0; first < count; first += 64) {
    std::uint64_t chosen = 0;
    for (Index i = 0, end = lesser<Index>(64, count - first); i < end; ++i) {
      chosen |= std::uint64_t((scores[first + i] >= least) & (relevance[first + i] > 0)) << i;
    }
    for (; chosen != 0; chosen &= chosen - 1) {
      Index const i = first + lowest_bit(chosen);
      out[found++] = {scores[i], relevance[i]};
    }
  }
  return found;
}

/// A score that at least `lanes` documents reach: the least of the maxima of so many lanes.
METRIKOS_VECTORISED double score_reached_by(double const* scores, Index count, int lanes,
                                            double* __restrict maxima) {
  for (int lane = 0; lane < lanes; ++lane) maxima[lane] = scores[lane];
  for (Index first = lanes; first + lanes <= count; first += lanes) {
    for (int lane = 0; lane < lanes; ++lane)
      maxima[lane] = greater(maxima[lane], scores[first + lane]);
  }
  double least = maxima[0];
  for (int lane = 1; lane < lanes; ++lane) least = lesser(least, maxima[lane]);
  return least;
}

/// A task's room for one query of up to `capacity` documents.
struct Query {
  static constexpr Index doubles_per_document = 6;

  double* scores;
  double* relevance;
  double* scratch;

  METRIKOS_INLINE Query(double* room, Index capacity)
      : scores(room), relevance(room + capacity), scratch(room + 2 * capacity) {}

  /// Copies the relevant documents that reach a score to the scratch, and returns their number.
  METRIKOS_INLINE Index collect_relevant(Index count, double least = -infinity) const {
    return collect_relevant_from(least, scores, relevance, count, relevant());
  }
  METRIKOS_INLINE Document* relevant() const { return reinterpret_cast<Document*>(scratch); }

  /// A score that the first k documents reach, and few others.
  METRIKOS_INLINE double cutoff(Index count, Index k) const {
    if (k > count / 16 || k > tile_size) return -infinity;
    return score_reached_by(scores, count, int(divide_up(k, 4) * 4), scratch);
  }
};

/// Scores one query. Only the relevant documents are sorted; the others are counted in between.
struct Judge {
  static constexpr Index unlimited = Index{1} << 62;

  Index k;
  bool gains;

  KOKKOS_FUNCTION void operator()(Query const& query, Index count, Cells const& sums) const {
    if (count > 0) sums.add(all_queries, 1);
    Index const found = count_relevant(query.relevance, count);
    if (found == 0) return;
    sums.add(answerable_queries, 1);
    double const ideal = gains ? ideal_gain(query, count) : 0;

    Index const candidates = query.collect_relevant(count, query.cutoff(count, k));
    if (candidates == 0) return;
    Document* const relevant = query.relevant();
    merge_sort(relevant, relevant + candidates, candidates, RanksHigher{});
    Index const leading = lesser(candidates, k);
    // A vector pass for each hit beats a search for each document.
    bool const few = leading <= 16;
    double* const ahead = query.scratch + 2 * candidates;
    if (!few) count_ahead(query, count, leading, ahead);

    double precisions = 0;
    double gain = 0;
    Index hits = 0;
    for (; hits < leading; ++hits) {
      if (few) {
        ahead[hits] = double(
            count_irrelevant_from(relevant[hits].score, query.scores, query.relevance, count));
      }
      double const rank = ahead[hits] + double(hits + 1);
      if (rank > double(k)) break;
      precisions += double(hits + 1) / rank;
      if (gains) gain += relevant[hits].relevance / logarithm(rank + 1);
    }
    if (hits == 0) return;
    sums.add(precision, double(hits) / double(k == unlimited ? count : k));
    sums.add(recall, double(hits) / double(found));
    sums.add(reciprocal_rank, 1 / (ahead[0] + 1));
    sums.add(average_precision, precisions / double(hits));
    if (gains) sums.add(ndcg, gain / ideal);
  }

  /// How many irrelevant documents come before each of the leading relevant ones.
  KOKKOS_FUNCTION static void count_ahead(Query const& query, Index count, Index leading,
                                          double* ahead) {
    Document const* const relevant = query.relevant();
    for (Index i = 0; i < leading; ++i) ahead[i] = 0;
    for (Index i = 0; i < count; ++i) {
      double const score = query.scores[i];
      if (score < relevant[leading - 1].score || query.relevance[i] > 0) continue;
      // A search without branches, since the scores come in no order.
      Index above = 0;
      for (Index length = leading; length > 1; length -= length / 2) {
        above += Index(relevant[above + length / 2 - 1].score > score) * (length / 2);
      }
      ++ahead[above];
    }
    for (Index i = 1; i < leading; ++i) ahead[i] += ahead[i - 1];
  }

  KOKKOS_FUNCTION double ideal_gain(Query const& query, Index count) const {
    Index const found = query.collect_relevant(count);
    Document* const relevant = query.relevant();
    merge_sort(relevant, relevant + found, found, MoreRelevant{});
    double gain = 0;
    for (Index i = 0; i < lesser(found, k); ++i)
      gain += relevant[i].relevance / logarithm(double(i + 2));
    return gain;
  }
};

}  // namespace metrikos::streaming::retrieval
