#include "metrics/src/detection/protocol.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include <fmt/ranges.h>

#include <metrikos/error.hpp>

#include "core/src/floating_point.hpp"
#include "metrics/src/detection/mask/encoded.hpp"

namespace metrikos::detection {
namespace {

// The protocol lets equal boxes reach a threshold of 1 despite rounding.
constexpr double highest_threshold = 1 - 1e-10;

// The very doubles of numpy.linspace, on which pycocotools' matches depend.
std::vector<double> linspace(double first, double last, int count) {
  std::vector<double> values(count, last);
  double const step = (last - first) / (count - 1);
  for (int i = 0; i + 1 < count; ++i) values[i] = i * step + first;
  return values;
}

template <class T>
void sort_unique(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

void check_count(char const* option, std::size_t count, std::size_t most) {
  if (count <= most) return;
  throw InputError(fmt::format("{} has {} values, and the limit is {}", option, count, most));
}

void check_fractions(char const* option, std::vector<double> const& values, std::size_t most) {
  check_count(option, values.size(), most);
  for (double const value : values) {
    if (value >= 0 && value <= 1) continue;
    throw InputError(fmt::format("{} has {}, and each must be from 0 to 1", option, value));
  }
}

void check_area_ranges(std::vector<AreaRange> const& ranges) {
  check_count("area_ranges", ranges.size(), 64);
  std::set<std::string_view> names;
  for (auto const& [name, low, high] : ranges) {
    if (name.empty() || !names.insert(name).second) {
      throw InputError("each of area_ranges needs a name of its own");
    }
    if (!(low <= high)) {
      throw InputError(fmt::format("the area range {} runs from {} to {}", name, low, high));
    }
  }
}

template <class T>
std::string digest(std::vector<T> const& values) {
  std::uint64_t hash = 0;
  for (T const value : values) hash = hash_with(hash, bits_as<std::uint64_t>(value));
  return fmt::format("{} values (hash {:016x})", values.size(), scramble(hash));
}

// Ranks trade this text, and users read it when they disagree, so it leaves out the defaults.
std::string signature_of(DetectionOptions const& options) {
  DetectionOptions const usual = completed({.iou_type = options.iou_type, .lvis = options.lvis});
  std::vector<std::string> parts;
  if (options.iou_type != IouType::bbox) parts.emplace_back(name_of(options.iou_type));
  if (options.lvis) parts.emplace_back("lvis");
  auto const list = [&](char const* name, auto const& values, auto const& defaults) {
    if (values != defaults) parts.push_back(fmt::format("{}={}", name, values));
  };
  auto const spelled = [](std::vector<AreaRange> const& ranges) {
    std::vector<std::tuple<std::string, double, double>> all;
    all.reserve(ranges.size());
    for (auto const& [name, low, high] : ranges) all.emplace_back(name, low, high);
    return all;
  };
  list("iou_thresholds", options.iou_thresholds, usual.iou_thresholds);
  list("recall_points", digest(options.recall_points), digest(usual.recall_points));
  list("area_ranges", spelled(options.area_ranges), spelled(usual.area_ranges));
  list("max_detections", options.max_detections, usual.max_detections);
  list("sigmas", options.sigmas, usual.sigmas);
  for (auto const& [name, labels] : options.class_groups)
    parts.push_back(name + "=" + digest(labels));
  if (options.image_ids) parts.push_back("image_ids=" + digest(*options.image_ids));
  if (options.classes) parts.push_back("classes=" + digest(*options.classes));
  if (options.class_agnostic) parts.emplace_back("class_agnostic");
  if (options.curves) parts.emplace_back("curves");
  if (auto const& explain = options.explain) {
    parts.push_back(fmt::format("explain(iou_threshold={}, background_iou={}, min_score={})",
                                explain->iou_threshold.value(), explain->background_iou,
                                explain->min_score));
  }
  return fmt::format("MeanAveragePrecision({})", fmt::join(parts, ", "));
}

std::string describe(Fault fault) {
  constexpr std::array texts{
      "image {0} has an id that is not a whole number{2}",
      "detection {} has a NaN score",
      "detection {} has a box that is not finite",
      "detection {0} has a label that is not a whole number of 32 bits{2}",
      "truth {} has a box that is not finite",
      "truth {} has a box of negative width or height; check box_format",
      "truth {0} has a label that is not a whole number of 32 bits{2}",
      "truth {} has a negative area",
      "detection {} has a negative area",
      "detection {0} has {1}",
      "truth {0} has {1}",
      "detection {} has a keypoint that is not finite",
      "truth {} has a keypoint that is not finite",
      "image {0} lists a label that is not a whole number of 32 bits{2}",
  };
  return fmt::format(fmt::runtime(texts.at(fault.cause)), fault.position, mask::bad_runs,
                     ", or is too large for its floating-point type");
}

bool has_four_bits(std::uint64_t value, Index /*place*/) { return value >> block_ranges == 0; }

bool is_outcome(std::uint64_t word, Index place) {
  return place % 2 == 0 || has_four_bits(word >> block_lanes, place);
}

bool is_mistake(std::uint64_t value, Index /*place*/) {
  return Mistake(value) <= Mistake::background || Mistake(value) == Mistake::none;
}

void fill_defaults(DetectionOptions& options) {
  bool const keypoints = options.iou_type == IouType::keypoints;
  if (options.iou_thresholds.empty()) options.iou_thresholds = linspace(0.5, 0.95, 10);
  if (options.recall_points.empty()) options.recall_points = linspace(0, 1, 101);
  if (options.max_detections.empty()) {
    options.max_detections = options.lvis ? std::vector{300}
                             : keypoints  ? std::vector{20}
                                          : std::vector{1, 10, 100};
  }
  if (options.area_ranges.empty()) {
    options.area_ranges = {{"all", 0, 1e10},
                           {"small", 0, 32 * 32},
                           {"medium", 32 * 32, 96 * 96},
                           {"large", 96 * 96, 1e10}};
    if (keypoints) options.area_ranges.erase(options.area_ranges.begin() + 1);
  }
  if (!keypoints) {
    options.sigmas.clear();
  } else if (options.sigmas.empty()) {
    options.sigmas = {.26, .25, .25,  .35,  .35, .79, .79, .72, .72,
                      .62, .62, 1.07, 1.07, .87, .87, .89, .89};
    for (double& sigma : options.sigmas) sigma /= 10;
  }
  options.truth_box_format = options.truth_box_format.value_or(options.box_format);
}

void check_protocol(DetectionOptions const& options) {
  for (double const sigma : options.sigmas) {
    if (sigma > 1e-100 && sigma < 1e100) continue;
    throw InputError(fmt::format("sigmas has {}, and each must be positive and finite", sigma));
  }
  if (options.lvis && (options.iou_type == IouType::keypoints || options.class_agnostic ||
                       options.max_detections.size() > 1)) {
    throw InputError("lvis scores boxes or masks, class by class, under one cap");
  }
}

void complete(ExplainOptions& explain, std::vector<double> const& thresholds) {
  auto const found = std::ranges::find_if(thresholds, [&](double threshold) {
    return is_same_threshold(threshold, explain.iou_threshold.value_or(0.5));
  });
  if (found == thresholds.end() && explain.iou_threshold) {
    throw InputError(fmt::format("errors cannot be judged at IoU {}: the thresholds are {:g}",
                                 *explain.iou_threshold, fmt::join(thresholds, ", ")));
  }
  explain.iou_threshold = found != thresholds.end() ? *found : std::ranges::min(thresholds);
  if (!(explain.background_iou >= 0 && explain.background_iou <= *explain.iou_threshold)) {
    throw InputError(fmt::format(
        "background_iou is {}, and must be from 0 to {:g}, the IoU at which errors are judged",
        explain.background_iou, *explain.iou_threshold));
  }
  if (std::isnan(explain.min_score)) throw InputError("min_score is NaN");
}

}  // namespace

bool is_same_threshold(double a, double b) { return std::abs(a - b) <= 1e-9; }

DetectionOptions completed(DetectionOptions options) {
  DefaultFloatingPoint const mode;
  fill_defaults(options);
  check_fractions("iou_thresholds", options.iou_thresholds, 1000);
  check_fractions("recall_points", options.recall_points, 100'001);
  if (!std::ranges::is_sorted(options.recall_points)) throw InputError("recall_points must ascend");
  check_area_ranges(options.area_ranges);
  sort_unique(options.max_detections);
  check_count("max_detections", options.max_detections.size(), most_caps);
  if (options.max_detections.front() < 1) {
    throw InputError(fmt::format("max_detections has {}, and each must be at least 1",
                                 options.max_detections.front()));
  }
  check_protocol(options);
  if (options.explain) complete(*options.explain, options.iou_thresholds);
  for (ClassGroup& group : options.class_groups) sort_unique(group.labels);
  if (options.image_ids) sort_unique(*options.image_ids);
  if (options.classes) {
    sort_unique(*options.classes);
    for (std::int64_t const label : *options.classes) {
      if (is_label(label)) continue;
      throw InputError(fmt::format("classes has {}, and a label must fit in 32 bits", label));
    }
  }
  return options;
}

int block_count(DetectionOptions const& options) {
  return int(divide_up(std::ssize(options.area_ranges), block_ranges) *
             divide_up(std::ssize(options.iou_thresholds), block_thresholds));
}

Block block_of(DetectionOptions const& options, int index) {
  constexpr double never = std::numeric_limits<double>::infinity();
  auto const threshold_blocks =
      int(divide_up(std::ssize(options.iou_thresholds), block_thresholds));
  Block block{};
  block.index = index;
  block.first_range = index / threshold_blocks * block_ranges;
  block.first_threshold = index % threshold_blocks * block_thresholds;
  block.range_count = std::min(block_ranges, int(options.area_ranges.size()) - block.first_range);
  block.threshold_count =
      std::min(block_thresholds, int(options.iou_thresholds.size()) - block.first_threshold);
  std::ranges::fill(block.low, never);
  std::ranges::fill(block.thresholds, never);
  for (int i = 0; i < block.range_count; ++i) {
    block.low[i] = options.area_ranges[block.first_range + i].low;
    block.high[i] = options.area_ranges[block.first_range + i].high;
  }
  std::vector<std::pair<double, int>> ascending;
  for (int i = 0; i < block.threshold_count; ++i) {
    ascending.emplace_back(
        std::min(options.iou_thresholds[block.first_threshold + i], highest_threshold), i);
  }
  std::ranges::sort(ascending);
  for (int i = 0; i < block.threshold_count; ++i) {
    block.thresholds[i] = ascending[i].first;
    block.reached[i + 1] = block.reached[i] | first_lane_of_each_range << ascending[i].second;
  }
  return block;
}

Layout layout_of(DetectionOptions const& options) {
  Index const blocks = block_count(options);
  Layout layout{
      .signature = signature_of(options),
      .keyed_rows = {{"detections",
                      {{"label", DType::int32},
                       {"score", DType::float64},
                       {"outcome", DType::uint64, 2 * blocks, is_outcome}}},
                     {"truths",
                      {{"label", DType::int32}, {"ranges", DType::uint8, blocks, has_four_bits}}}},
      .describe = describe};
  if (!options.explain) return layout;
  auto& columns = layout.keyed_rows[detection_table].columns;
  columns.insert(columns.end(), {{"place", DType::uint32},
                                 {"error", DType::uint8, 1, is_mistake},
                                 {"repaired label", DType::int32},
                                 {"paired label", DType::int32}});
  layout.keyed_rows[truth_table].columns.push_back({"fate", DType::uint8, 1, has_four_bits});
  return layout;
}

DetectionRows detection_rows(State const& state) {
  Table const& table = state.keyed_rows(detection_table);
  return {table.column<std::uint32_t>(0), table.column<std::int32_t>(1), table.column<double>(2),
          table.column<Outcome>(3)};
}

TruthRows truth_rows(State const& state) {
  Table const& table = state.keyed_rows(truth_table);
  return {table.column<std::uint32_t>(0), table.column<std::int32_t>(1),
          table.column<std::uint8_t>(2)};
}

BlameRows blame_rows(State const& state) {
  Table const& table = state.keyed_rows(detection_table);
  return {table.column<std::uint32_t>(4), table.column<Mistake>(5), table.column<std::int32_t>(6),
          table.column<std::int32_t>(7), state.keyed_rows(truth_table).column<std::uint8_t>(3)};
}

BlameRules blame_rules(DetectionOptions const& options) {
  if (!options.explain) return {};
  auto const& [threshold, background, min_score] = *options.explain;
  auto const& all = options.iou_thresholds;
  auto const index = int(std::ranges::find(all, threshold.value()) - all.begin());
  double const reachable = std::min(*threshold, highest_threshold);
  return {index / block_thresholds, Lanes{1} << index % block_thresholds, reachable,
          std::min(background, reachable), min_score};
}

}  // namespace metrikos::detection
