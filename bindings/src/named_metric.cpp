#include "bindings/src/named_metric.hpp"

#include <fmt/ranges.h>

#include <metrikos/mean_average_precision.hpp>

#include "core/src/parse_number.hpp"
#include "io/src/request_text.hpp"

namespace metrikos::bindings {
namespace {

using Names = std::span<std::string_view const>;

constexpr std::string_view spaces = " \t\n";

std::size_t index_of(std::string_view what, std::string_view name, Names names) {
  auto const found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  throw InputError(
      fmt::format("{} is \"{}\", and must be one of {}", what, name, fmt::join(names, ", ")));
}

bool flag_in(std::string_view name, std::string_view text) {
  return index_of(name, text, std::array<std::string_view, 2>{"false", "true"}) == 1;
}

template <class T>
std::vector<T> numbers_in(std::string_view name, std::string_view text) {
  std::vector<T> numbers;
  for (std::string const& word : words_in(text, ",")) {
    std::optional<T> const number = parse_number<T>(word);
    if (!number) {
      throw InputError(fmt::format("{} is \"{}\", and must be {}numbers separated by commas", name,
                                   text, std::is_integral_v<T> ? "whole " : ""));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

/// The inputs in the order of `names`.
template <std::size_t Count>
std::array<Array, Count> in_order(std::span<NamedArray const> inputs,
                                  std::array<std::string_view, Count> const& names) {
  std::array<Array, Count> arrays;
  for (auto const& [name, array] : inputs) {
    Array& slot = arrays[index_of("an input's name", name, names)];
    if (slot.given()) throw InputError(fmt::format("the input {} is given twice", name));
    slot = array;
  }
  return arrays;
}

class NamedCollection final : public NamedMetric {
 public:
  NamedCollection(std::vector<Request> const& requests, Options const& options)
      : collection_(requests, options) {}

  Metric& metric() override { return collection_; }
  Results compute() const override { return collection_.compute(); }

  void update(std::span<NamedArray const> named, Language language) override {
    auto const arrays = in_order(named, Inputs::names);
    Inputs inputs{.broadcast_from_first_axis = language == Language::fortran};
    for (int input = 0; input < Inputs::count; ++input) inputs[input] = arrays[input];
    collection_.update(inputs);
  }

 private:
  Collection collection_;
};

class BoxMap final : public NamedMetric {
 public:
  explicit BoxMap(DetectionOptions const& options) : map_(options) {}

  Metric& metric() override { return map_; }

  void update(std::span<NamedArray const> named, Language /*language*/) override {
    auto const [offsets, boxes, scores, labels, truth_offsets, truth_boxes, truth_labels,
                truth_areas, truth_crowds, image_ids] =
        in_order(named, std::to_array<std::string_view>(
                            {"offsets", "boxes", "scores", "labels", "truth_offsets", "truth_boxes",
                             "truth_labels", "truth_areas", "truth_crowds", "image_ids"}));
    map_.update({offsets, boxes, scores, labels},
                {truth_offsets, truth_boxes, truth_labels, truth_areas, truth_crowds}, image_ids);
  }

  Results compute() const override {
    DetectionResult const result = map_.compute();
    Results results{.entries = {}, .coverage = result.coverage, .warnings = result.warnings};
    for (DetectionFigure const& figure : result.summary) {
      results.entries.push_back({figure.name, "", {{figure.value}}});
    }
    auto const add_by_class = [&](char const* name, auto member) {
      Values values{{}, {std::ssize(result.classes)}};
      for (ClassFigures const& row : result.classes) values.data.push_back(double(row.*member));
      results.entries.push_back({name, "", std::move(values)});
    };
    add_by_class("classes", &ClassFigures::label);
    add_by_class("map_per_class", &ClassFigures::ap);
    add_by_class("mar_per_class", &ClassFigures::ar);
    return results;
  }

 private:
  MeanAveragePrecision map_;
};

void set(DetectionOptions& options, std::string const& name, std::string const& value) {
  if (name == "box_format") {
    constexpr std::array<std::string_view, 3> formats{"xyxy", "xywh", "cxcywh"};
    options.box_format = BoxFormat(index_of(name, value, formats));
  } else if (name == "iou_thresholds") {
    options.iou_thresholds = numbers_in<double>(name, value);
  } else if (name == "recall_points") {
    options.recall_points = numbers_in<double>(name, value);
  } else if (name == "max_detections") {
    options.max_detections = numbers_in<int>(name, value);
  } else if (name == "class_agnostic") {
    options.class_agnostic = flag_in(name, value);
  } else if (name == "shared_ids") {
    options.shared_ids = flag_in(name, value);
  } else if (name == "compute_on_cpu") {
    options.compute_on_cpu = flag_in(name, value);
  } else {
    throw InputError(fmt::format(
        "box mAP has no option named \"{}\". It has box_format, iou_thresholds, recall_points, "
        "max_detections, class_agnostic, shared_ids and compute_on_cpu",
        name));
  }
}

}  // namespace

std::unique_ptr<NamedMetric> make_collection(std::string_view names, std::string_view options) {
  std::vector<Request> requests;
  for (std::string const& text : words_in(names, ", \t\n")) requests.push_back(request_in(text));
  Options shared;
  for (std::string const& text : words_in(options, spaces)) {
    auto const [name, value] = setting_in(text);
    if (name == "compute_on_cpu") {
      shared.compute_on_cpu = flag_in(name, value);
    } else {
      shared.set(name, value);
    }
  }
  return std::make_unique<NamedCollection>(requests, shared);
}

std::unique_ptr<NamedMetric> make_box_map(std::string_view options) {
  DetectionOptions parsed;
  for (std::string const& text : words_in(options, spaces)) {
    auto const [name, value] = setting_in(text);
    set(parsed, name, value);
  }
  return std::make_unique<BoxMap>(parsed);
}

}  // namespace metrikos::bindings
