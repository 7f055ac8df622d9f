#pragma once

#include <string>
#include <vector>

#include "metrics/src/detection/bootstrap/resample.hpp"
#include "metrics/src/detection/summary.hpp"

namespace metrikos::detection {

/// Checks the options, and spells them for the ranks to compare.
std::string checked_text(BootstrapOptions const& options);

/// A row for each replicate, with the figures of the summary and then the classes' AP.
using ReplicateRows = Grid<2>;

ReplicateRows rows_of(Vector<double> values, Index replicates);
/// The figures of a result, in the order of such a row.
std::vector<double> row_of(DetectionResult const& result);
/// The values of one column that are not NaN.
std::vector<double> defined_in(ReplicateRows const& rows, Index column);

/// `interval_at` gets a column, and its interval between the plain percentiles.
Intervals intervals_of(BootstrapOptions const& options, std::vector<double> const& values,
                       Index figures, ReplicateRows const& rows,
                       std::function<Interval(Index, Interval)> const& interval_at);

/// The figures of all replicates, of which each rank evaluates a share, block by block.
class Replicates {
 public:
  Replicates(Communicator const& comm, DetectionOptions const& options,
             BootstrapOptions const& bootstrap, std::vector<std::int64_t> labels, Draw draw);

  void add(Executor executor, Population const& population, Block const& block);

  // Every rank calls one of these, and gets the same.
  ReplicateRows rows() &&;
  Intervals intervals_around(DetectionResult const& result) &&;

 private:
  void count_images(Population const& population, std::vector<Term> const& terms);

  Communicator const& comm_;
  DetectionOptions const& options_;
  BootstrapOptions bootstrap_;
  std::vector<std::int64_t> labels_;
  Draw draw_;
  std::vector<NamedSelection> figures_;
  Index begin_;
  Index end_;
  Index width_;
  Vector<double> sums_;        // [own replicate, figure and then class]
  Vector<double> counts_;      // [own replicate, figure]
  std::vector<Index> images_;  // that hold truths, for each figure and then class
};

}  // namespace metrikos::detection
