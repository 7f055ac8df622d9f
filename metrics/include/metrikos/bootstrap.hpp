#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include <metrikos/grid.hpp>

namespace metrikos {

struct BootstrapOptions {
  std::int64_t replicates = 1000;
  std::uint64_t seed = 0;
  double confidence = 0.95;
};

/// A figure, and its spread over the replicates in which it is defined; NaN where there are none.
struct Interval {
  double value;  // on the images as given
  double low;
  double high;
  double standard_error;
  double above_zero;  // the share of the replicates
  /// Of a difference: how often swapping images between the two sides gives one as large.
  double p_value = std::numeric_limits<double>::quiet_NaN();
};

struct Intervals {
  BootstrapOptions options;
  std::vector<Interval> summary;  // one for each of DetectionResult::summary
  std::vector<Interval> classes;  // of the AP, one for each of DetectionResult::classes
  Grid<2> summary_replicates;     // [replicate, figure], not shifted
  Grid<2> class_replicates;       // [replicate, class]
};

/// How often a replicate draws each of so many images, which are in the order of their ids.
std::vector<int> times_drawn(std::int64_t images, std::uint64_t seed, std::int64_t replicate);

}  // namespace metrikos
