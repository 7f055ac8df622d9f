#pragma once

#include <metrikos/communicator.hpp>
#include <metrikos/mean_average_precision.hpp>

#include "core/src/state.hpp"
#include "metrics/src/detection/bootstrap/population.hpp"

namespace metrikos::detection {

/// Tells whether two results are of the same images.
struct ImageDigest {
  Index anonymous = 0;
  std::uint64_t ids = 0;
};

struct Resampling {
  BootstrapOptions options;
  bool for_comparison = false;
};

struct Computed {
  DetectionResult result;
  /// Why there is no result. An exception would leave the ranks unsure whether they are in step.
  std::optional<std::string> refusal{};
  // Only for a comparison.
  ImageDigest images{};
  std::vector<Population> populations{};  // one for each block, on the host
};

/// Every rank calls it, and gets the same. `resampling` may be null.
Computed compute_result(Executor executor, Communicator const& comm, State const& state,
                        DetectionOptions const& options, Resampling const* resampling);

}  // namespace metrikos::detection
