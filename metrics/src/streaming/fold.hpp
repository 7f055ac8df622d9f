#pragma once

#include "core/src/cells.hpp"
#include "metrics/src/streaming/samples.hpp"
#include "metrics/src/streaming/statistic.hpp"

namespace metrikos::streaming {

inline constexpr int few_cells = 4;

/// How often each of the first three cells occurs, in ten bits each.
METRIKOS_VECTORISED std::uint32_t count_few(std::int32_t const* cells, int count) {
  static_assert(tile_size < 1024);
  std::uint32_t packed = 0;
  for (int i = 0; i < count; ++i) packed += std::uint32_t{1} << 10 * cells[i];
  return packed;
}

METRIKOS_VECTORISED void where_equal(std::int32_t const* cells, std::int32_t cell,
                                     double const* values, int count, double* __restrict out) {
  for (int i = 0; i < count; ++i) {
    double const value = values[i];
    out[i] = cells[i] == cell ? value : 0;
  }
}

/// Where one tile adds: the cells of its group.
struct Sinks {
  Samples const& samples;
  Cells counts;
  Cells weighed;
  Cells sums;
  Cells maxima;
  double* scratch;  // the task's own

  /// Adds all samples to one tally.
  METRIKOS_INLINE void tally(Index cell) const {
    if (!samples.weighted()) return counts.count(cell, samples.count);
    weighed.add(cell, samples.weight, samples.count);
  }

  /// Adds sample i to the tally `first + cells[i]`, one of `cell_count`.
  KOKKOS_FUNCTION void tally(Index first, std::int32_t const* cells, Index cell_count) const {
    int const count = samples.count;
    if (cell_count > few_cells && !samples.weighted()) {
      counts.count_each(first, cells, count);
    } else if (cell_count > few_cells) {
      for (int i = 0; i < count; ++i) weighed.add(first + cells[i], samples.weight[i]);
    } else if (samples.weighted()) {
      Tile<double> own;
      for (int cell = 0; cell < cell_count; ++cell) {
        where_equal(cells, cell, samples.weight, count, own);
        weighed.add(first + cell, own, count);
      }
    } else {
      std::uint32_t packed = count_few(cells, count);
      for (int cell = 0, left = count; left > 0; ++cell, packed >>= 10) {
        int const own = cell == few_cells - 1 ? left : int(packed & 1023);
        counts.count(first + cell, own);
        left -= own;
      }
    }
  }

  /// Weighs the terms, in place, and adds them to a sum.
  METRIKOS_INLINE void add(Index cell, double* terms) const {
    if (samples.weighted()) weigh(terms, samples.weight, samples.count);
    sums.add(cell, terms, samples.count);
  }
};

/// Gives each task a run of tiles, and each tile to `step(samples, sinks)`.
template <class Step>
struct FoldTiles {
  Feed feed;
  Step step;
  Copies parts[part_count];
  CellCounts cells;
  Index tasks;
  double* scratch;
  Index scratch_size;
  Direction direction;

  KOKKOS_FUNCTION void operator()(Index task) const {
    if (direction.idle()) return;
    auto const part = [&](Part index) { return Cells(parts[index], task, tasks, direction.sign); };
    Cells const own[]{part(sample_count), part(counts), part(weighed), part(sums), part(maxima)};
    Index const runs = feed.tile_count / feed.tiles_together;
    Index const end = runs * (task + 1) / tasks * feed.tiles_together;
    Index counted = 0;
    Samples samples(feed);
    if constexpr (requires { &Step::takes_gaps; }) samples.leaves_gaps = step.takes_gaps();
    for (Index tile = runs * task / tasks * feed.tiles_together; tile < end; ++tile) {
      bool good = samples.open(tile);
      Index const index = samples.offset[group];
      good = good &&
             step(samples,
                  Sinks{samples, own[counts].after(index * cells.tallies),
                        own[weighed].after(index * cells.tallies * ExactSum::word_count),
                        own[sums].after(index * cells.sums * ExactSum::word_count),
                        own[maxima].after(index * cells.maxima), scratch + task * scratch_size});
      // The batch is lost, and running backward will stop at the same place.
      if (!good) break;
      counted += samples.count;
    }
    own[sample_count].count(0, counted);
  }
};

/// `scratch_size` is in doubles for each task.
template <class Step>
void fold_tiles(char const* label, Pass const& pass, Step const& step, Index scratch_size = 0) {
  Feed const& feed = pass.feed;
  if (feed.sample_count == 0) return;
  Executor const executor = pass.batch.executor();
  // A thread is worth waking for this many values.
  Index const least_work = executor.on_host() ? 8192 : 1;
  Index tasks = lesser(feed.sample_count * greater<Index>(feed.classes, 1) / least_work,
                       feed.tile_count / feed.tiles_together);
  tasks = tasks <= 1 ? 1 : lesser(tasks, worker_count(executor));

  FoldTiles<Step> kernel{feed, step, {}, pass.slot.cells, tasks, nullptr, scratch_size, {}};
  Part const unused = feed.data[weights] == nullptr ? weighed : counts;
  // Where a sample has many scores, additions are rare, and a large total is best shared.
  bool const shares = feed.classes >= 256 && pass.slot.cells.tallies > 1 << 16;
  for (int part = 0; part < part_count; ++part) {
    if (part == unused) continue;
    kernel.parts[part] =
        pass.batch.total(pass.slot.first_total + part, shares && part != sample_count ? 1 : tasks);
  }
  // The gap keeps tasks out of each other's cache lines.
  if (scratch_size > 0 && executor.on_host()) kernel.scratch_size += 16;
  if (scratch_size > 0)
    kernel.scratch = pass.batch.staging().template scratch<double>(tasks * kernel.scratch_size);
  pass.batch.fold([=](Direction direction) mutable {
    kernel.direction = direction;
    if (tasks == 1 && executor.on_host()) return kernel(0);
    launch(label, executor, tasks, kernel);
  });
}

/// A statistic that is one step, whatever the metrics need.
template <class Step>
class Stepping final : public Statistic {
 public:
  Stepping(char const* label, std::string name, Reading reading, CellCounts cells, Step step)
      : Statistic(std::move(name), std::move(reading)), label_(label), cells_(cells), step_(step) {}

  CellCounts cells() const override { return cells_; }
  void fold(Pass const& pass) const override { fold_tiles(label_, pass, step_); }

 private:
  char const* label_;
  CellCounts cells_;
  Step step_;
};

}  // namespace metrikos::streaming
