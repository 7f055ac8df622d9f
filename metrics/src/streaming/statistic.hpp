#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "metrics/src/streaming/feed.hpp"

namespace metrikos::streaming {

inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// The totals of each statistic. A tally is a cell of both `counts` and `weighed`: batches without
/// weights add to the first, and the others to the second.
enum Part : std::uint8_t { sample_count, counts, weighed, sums, maxima, part_count };

/// The cells of one group.
struct CellCounts {
  Index tallies = 0;
  Index sums = 0;
  Index maxima = 0;
};

/// Where a statistic's parts are in a State.
struct Slot {
  std::size_t first_total = 0;
  std::size_t first_table = 0;
  CellCounts cells{};
};

/// One batch on its way through one statistic.
struct Pass {
  State const& state;
  State::Batch& batch;
  Slot const& slot;
  Feed const& feed;
};

/// Rows added for a batch to one of a statistic's tables.
class NewRows {
 public:
  NewRows(Pass const& pass, std::size_t table, Index count)
      : table_(pass.state.rows(pass.slot.first_table + table)),
        first_(pass.batch.add_rows(pass.slot.first_table + table, count)) {}

  template <class T>
  T* column(std::size_t index) const {
    return table_.column<T>(index) + first_;
  }

 private:
  Table const& table_;
  Index first_;
};

/// The weight of the negatives and positives whose score is at least `threshold`.
struct CurvePoint {
  Index series;
  double threshold;
  double negatives;
  double positives;
};

/// A statistic over all ranks.
struct Reduced {
  std::span<Total> totals;  // by Part
  Vector<CurvePoint> points{};
};

/// What the last step of a statistic with rows works on.
struct Finish {
  Executor executor;
  Communicator const& comm;
  State const& state;
  Slot const& slot;
  Reduced& reduced;

  /// Adds what `kernels` put into a store like that of the sums, on all ranks, to the sums.
  void add_sums(std::function<void(Copies)> const& kernels) const;
};

/// The kernels that fold batches into a State. Metrics share one if its name and reading are the
/// same, and it then serves the needs of all.
class Statistic {
 public:
  Statistic(std::string name, Reading reading, unsigned needs = 0)
      : name(std::move(name)), reading(std::move(reading)), needs(needs) {}
  Statistic(Statistic const&) = delete;
  Statistic& operator=(Statistic const&) = delete;
  virtual ~Statistic() = default;

  bool is_like(Statistic const& other) const {
    return name == other.name && reading == other.reading;
  }
  virtual bool reads_target() const { return reading.has_target; }
  virtual CellCounts cells() const = 0;
  virtual std::vector<Layout::Rows> tables() const { return {}; }
  virtual void fold(Pass const& pass) const = 0;
  /// Turns rows into sums. All ranks call it.
  virtual void finish(Finish const& /*finish*/) const {}

  std::string name;  // with the options that its kernels use
  Reading reading;
  unsigned needs;                  // bits, whose meaning is the statistic's
  Accept accept = Accept::finite;  // what all of its metrics do
};

/// The totals of one index into the kept axes, as formulas read them.
struct Group {
  Statistic const& statistic;
  CellCounts const& cells;
  Reduced const& reduced;
  std::string& warning;  // of the metric, which keeps its first
  Index index;

  /// `text()` says why a value is undefined, or what the formula has left out.
  template <class Text>
  void warn(Text const& text) const {
    if (warning.empty()) warning = text();
  }

  Index lane_count() const { return greater<Index>(statistic.reading.lanes, 1); }
  Group lane(Index lane) const { return {statistic, cells, reduced, warning, index + lane}; }

  Exact tally(Index cell) const {
    Index const place = index * cells.tallies + cell;
    return reduced.totals[counts][place] + reduced.totals[weighed][place];
  }
  /// The same to the nearest double, and much faster.
  double weight(Index cell) const;
  Exact sum(Index cell) const { return reduced.totals[sums][index * cells.sums + cell]; }
  Exact maximum(Index cell) const { return reduced.totals[maxima][index * cells.maxima + cell]; }
  /// The weights of `count` tallies from `first` on.
  Values weights(Index first, Index count) const;
  /// The tallies that are not zero.
  std::vector<Index> occupied() const;
};

}  // namespace metrikos::streaming

namespace metrikos {

/// The options that both get are complete and valid.
struct Recipe {
  std::function<std::unique_ptr<streaming::Statistic>(Options const&)> statistic;
  std::function<std::vector<Values>(streaming::Group const&, Options const&)> formula;
};

}  // namespace metrikos
