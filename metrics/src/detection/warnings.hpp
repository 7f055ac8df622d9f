#pragma once

#include <functional>
#include <optional>
#include <string>

#include <metrikos/mean_average_precision.hpp>

namespace metrikos::detection {

/// Why the headline is undefined or about 0, where its counts show a reason. `spelled` gives the
/// user's name for a label.
std::optional<std::string> why_no_score(DetectionResult const& result,
                                        std::function<std::string(std::int64_t)> const& spelled);

}  // namespace metrikos::detection
