#pragma once

#include <functional>
#include <vector>

#include "metrics/src/detection/bootstrap/draw.hpp"
#include "metrics/src/detection/bootstrap/population.hpp"

namespace metrikos::detection {

/// What one block adds to a figure: the AP, or the recall under a cap, in some lanes of one range.
struct Term {
  static constexpr int average_precision = -1;

  Lanes lanes;
  int cap;
};

/// The terms of some consecutive replicates, each summed over its lanes, in host memory. A class
/// of which a replicate drew no truth has NaN.
struct Round {
  Index first_replicate;
  Index replicates;
  Index stride;
  double const* sums;  // [class, term, stride]
};

/// Evaluates the replicates from `begin` to `end`, a round at a time so that memory is bounded
/// and an interruption is soon heard.
void resample(Executor executor, Population const& population, DetectionOptions const& options,
              std::vector<Term> const& terms, Draw draw, std::uint64_t seed, Index begin, Index end,
              std::function<void(Round const&)> const& take);

}  // namespace metrikos::detection
