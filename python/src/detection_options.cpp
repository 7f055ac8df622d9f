#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <metrikos/error.hpp>

#include "python/src/detection.hpp"

namespace metrikos::python {
namespace {

[[noreturn]] void refuse(std::string const& option, nb::handle value, std::string const& rule) {
  throw InputError(option + " is " + nb::repr(value).c_str() + ", and must be " + rule);
}

template <class T>
void read(T& option, std::string const& name, nb::handle value, char const* rule) {
  if (!nb::try_cast(value, option)) refuse(name, value, rule);
}

template <class Enum>
Enum choice(std::string const& name, nb::handle value, std::array<char const*, 3> const& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (nb::str(words[i]).equal(value)) return Enum(i);
  }
  refuse(name, value, std::string(words[0]) + ", " + words[1] + " or " + words[2]);
}

template <class Value>
std::vector<std::pair<std::string, Value>> items(std::string const& name, nb::handle value,
                                                 char const* rule) {
  std::vector<std::pair<std::string, Value>> all;
  if (!nb::hasattr(value, "items") || !nb::try_cast(nb::list(value.attr("items")()), all)) {
    refuse(name, value, rule);
  }
  return all;
}

std::optional<ExplainOptions> explain_options(nb::handle value) {
  ExplainOptions options;
  if (nb::isinstance<nb::bool_>(value))
    return value.is(Py_True) ? std::optional(options) : std::nullopt;
  for (auto const& [name, number] :
       items<double>("explain", value, "True, False or a dictionary of numbers")) {
    if (name == "iou_threshold") {
      options.iou_threshold = number;
    } else if (name == "background_iou") {
      options.background_iou = number;
    } else if (name == "min_score") {
      options.min_score = number;
    } else {
      throw InputError("explain has no option named \"" + name + '"');
    }
  }
  return options;
}

void set_option(DetectionOptions& options, std::string const& name, nb::handle value) {
  constexpr std::array box_formats{"xyxy", "xywh", "cxcywh"};
  constexpr char const* numbers = "a list of numbers";
  constexpr char const* integers = "a list of integers";
  constexpr char const* flag = "True or False";
  if (name == "iou_thresholds") return read(options.iou_thresholds, name, value, numbers);
  if (name == "recall_points") return read(options.recall_points, name, value, numbers);
  if (name == "sigmas") return read(options.sigmas, name, value, numbers);
  if (name == "max_detections") return read(options.max_detections, name, value, integers);
  if (name == "image_ids") return read(options.image_ids, name, value, integers);
  if (name == "classes") return read(options.classes, name, value, integers);
  if (name == "lvis") return read(options.lvis, name, value, flag);
  if (name == "class_agnostic") return read(options.class_agnostic, name, value, flag);
  if (name == "shared_ids") return read(options.shared_ids, name, value, flag);
  if (name == "curves") return read(options.curves, name, value, flag);
  if (name == "compute_on_cpu") return read(options.compute_on_cpu, name, value, flag);
  if (name == "iou_type") {
    options.iou_type = choice<IouType>(name, value, {"bbox", "segm", "keypoints"});
  } else if (name == "explain") {
    options.explain = explain_options(value);
  } else if (name == "box_format") {
    options.box_format = choice<BoxFormat>(name, value, box_formats);
  } else if (name == "truth_box_format") {
    options.truth_box_format = choice<BoxFormat>(name, value, box_formats);
  } else if (name == "area_ranges") {
    for (auto const& [label, ends] :
         items<std::pair<double, double>>(name, value, "a dictionary of (low, high) by name")) {
      options.area_ranges.push_back({label, ends.first, ends.second});
    }
  } else if (name == "class_groups") {
    for (auto const& [label, classes] :
         items<std::vector<std::int64_t>>(name, value, "a dictionary of labels by name")) {
      options.class_groups.push_back({label, classes});
    }
  } else {
    throw InputError("there is no option named \"" + name + '"');
  }
}

}  // namespace

DetectionOptions detection_options(nb::dict const& keywords, DetectionOptions options) {
  for (auto const [name, value] : keywords) {
    if (!value.is_none()) set_option(options, nb::cast<std::string>(name), value);
  }
  return options;
}

BootstrapOptions bootstrap_options(nb::handle given) {
  BootstrapOptions options;
  read(options.replicates, "replicates", given[0], "an integer");
  read(options.seed, "seed", given[1], "an integer from 0");
  read(options.confidence, "confidence", given[2], "a number");
  return options;
}

RepeatedImages repeated_images(nb::handle word) {
  return choice<RepeatedImages>("repeated_images", word, {"refuse", "repeat", "split"});
}

}  // namespace metrikos::python
