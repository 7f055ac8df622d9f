#pragma once

#include "metrics/src/detection/compute.hpp"

namespace metrikos::detection {

/// `second` less `first`, for the summary and the classes of `first`. Both were resampled for a
/// comparison, and are of the same images and truths. Every rank calls it, and gets the same.
Intervals compare_results(Executor executor, Communicator const& comm,
                          DetectionOptions const& options, Computed const& first,
                          Computed const& second);

}  // namespace metrikos::detection
