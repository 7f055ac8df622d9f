#include "metrics/src/detection/warnings.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace metrikos::detection {

std::optional<std::string> why_no_score(DetectionResult const& result,
                                        std::function<std::string(std::int64_t)> const& spelled) {
  auto const first_class = [&](auto const& holds) {
    auto const found = std::ranges::find_if(result.classes, holds);
    return found != result.classes.end() ? &*found : nullptr;
  };
  if (result.coverage.samples == 0) return "no image counted, so every figure is undefined";
  if (first_class([](ClassFigures const& own) { return own.truths > 0; }) == nullptr) {
    return "no truth counts, so the AP is undefined: the images have none, or each is a crowd, "
           "is ignored, or is outside the chosen classes or the first area range";
  }
  if (first_class([](ClassFigures const& own) { return own.detections > 0; }) == nullptr)
    return "no detection counts, so the AP is 0";

  // Under shifted ids, objects that overlap and classes that are confused still earn a little.
  constexpr double about_zero = 0.1;
  double const ap = result.summary[0].value;
  auto const* const only_detected =
      first_class([](ClassFigures const& own) { return own.detections > 0 && own.truths == 0; });
  auto const* const only_true =
      first_class([](ClassFigures const& own) { return own.detections == 0 && own.truths > 0; });
  if (ap < about_zero && only_detected != nullptr && only_true != nullptr) {
    return fmt::format(
        "the AP is near 0, and class {} has only detections while class {} has only truths. The "
        "class ids may be shifted, as when one side counts from 0 and the other from 1",
        spelled(only_detected->label), spelled(only_true->label));
  }
  constexpr double by_luck = 0.005;
  if (ap > by_luck) return std::nullopt;
  return "the AP is near 0, since next to no detection matches a truth of its class. Check the box "
         "format, the scale of the coordinates, and the ids of classes and images";
}

}  // namespace metrikos::detection
