#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <metrikos/error.hpp>

#include "core/src/parse_number.hpp"
#include "io/src/coco/extracts.hpp"
#include "metrics/src/detection/box.hpp"
#include "python/src/coco/annotation.hpp"
#include "python/src/gil.hpp"

namespace metrikos::python {

Annotation::Annotation(nb::handle fields) : fields_(fields) {
  if (PyDict_Check(fields.ptr())) return;
  throw InputError(fmt::format("an annotation is a {}, and must be a dictionary",
                               nb::inst_name(fields).c_str()));
}

nb::handle Annotation::find(Name const& name) const {
  nb::handle const value = PyDict_GetItem(fields_.ptr(), name.key().ptr());
  return value.is_none() ? nb::handle() : value;
}

nb::handle Annotation::get(Name const& name) const {
  nb::handle const value = find(name);
  if (!value) refuse(fmt::format("no {}", name.text()));
  return value;
}

double Annotation::as_number(Name const& name, nb::handle value) const {
  // As in a file, a number in quotes is that number.
  double const number = PyFloat_CheckExact(value.ptr()) ? PyFloat_AS_DOUBLE(value.ptr())
                        : PyUnicode_Check(value.ptr())
                            ? parse_number<double>(nb::str(value).c_str()).value_or(std::nan(""))
                            : PyFloat_AsDouble(value.ptr());
  if (!std::isnan(number) && (number != -1 || PyErr_Occurred() == nullptr)) return number;
  PyErr_Clear();
  refuse(fmt::format("{:.40} in its {}, where it must have a number", nb::repr(value).c_str(),
                     name.text()));
}

double Annotation::number(Name const& name) const { return as_number(name, get(name)); }

double Annotation::number_or(Name const& name, double otherwise) const {
  nb::handle const value = find(name);
  return value ? as_number(name, value) : otherwise;
}

std::size_t Annotation::append_numbers(Name const& name, std::vector<double>& out) const {
  auto const list = nb::steal(PySequence_Fast(get(name).ptr(), ""));
  if (!list) {
    PyErr_Clear();
    refuse(fmt::format("a {} that is not a list", name.text()));
  }
  std::size_t const before = out.size();
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list.ptr()); ++i) {
    out.push_back(as_number(name, PySequence_Fast_GET_ITEM(list.ptr(), i)));
  }
  return out.size() - before;
}

void Annotation::append_box(std::vector<double>& out) const {
  static Name const bbox("bbox");
  if (std::size_t const count = append_numbers(bbox, out); count != 4) {
    refuse(fmt::format("a bbox of length {}, and it must be 4 numbers", count));
  }
}

void Annotation::refuse(std::string const& what) const {
  nb::handle const id = find(Name("id"));
  nb::handle const image = find(Name("image_id"));
  throw InputError(fmt::format("{} of image {} has {}",
                               id ? fmt::format("annotation {}", nb::repr(id).c_str()) : "a record",
                               nb::repr(image ? image : nb::none()).c_str(), what));
}

namespace {

/// Turns COCO's dictionaries into the arrays that a metric takes.
class Annotations {
 public:
  /// A side is "truths", "detections", or "results": detections whose area is still to be found.
  /// Without `labels`, a category's id is its label.
  Annotations(std::string const& side, std::string iou_type, std::optional<nb::dict> labels)
      : iou_type(std::move(iou_type)),
        are_truths_(side == "truths"),
        are_results_(side == "results"),
        labels_(std::move(labels)) {}

  nb::dict columns(nb::list const& images) const {
    Columns all;
    for (nb::handle const image : images) {
      for (nb::handle const fields : nb::cast<nb::list>(image)) add(Annotation(fields), all);
      all.offsets.push_back(std::ssize(all.labels));
    }
    std::size_t const rows = all.labels.size();
    nb::dict arrays;
    auto const give = [&](char const* key, std::vector<double>& values, std::size_t usual_width) {
      std::size_t const width = rows > 0 ? values.size() / rows : usual_width;
      if (width > 0) arrays[key] = array_of<double>(std::move(values), {rows, width});
    };
    arrays["offsets"] = array_of<std::int64_t>(all.offsets, {all.offsets.size()});
    give("labels", all.labels, 1);
    give("boxes", all.boxes, 4);
    give("scores", all.scores, 1);
    give("area", all.areas, 1);
    give("iscrowd", all.crowds, 0);
    give("ignore", all.ignored, 0);
    give("keypoints", all.keypoints, 3);
    return arrays;
  }

  std::string iou_type;

 private:
  struct Columns {
    std::vector<std::int64_t> offsets{0};
    std::vector<double> labels, boxes, scores, areas, crowds, ignored, keypoints;
  };

  double label_of(Annotation const& one) const {
    static Name const category("category_id");
    if (!labels_) return one.number(category);
    nb::handle const id = one.get(category);
    // A tensor of one element is no key, but its number is.
    nb::object const key = PyLong_Check(id.ptr()) || PyUnicode_Check(id.ptr())
                               ? nb::borrow(id)
                               : nb::float_(one.number(category));
    PyObject* const label = PyDict_GetItem(labels_->ptr(), key.ptr());
    return label != nullptr ? PyLong_AsDouble(label) : -1;
  }

  /// As on COCO's server, a result's box decides its area range wherever it has one.
  double area_of(Annotation const& one) const {
    static Name const area("area");
    static Name const bbox("bbox");
    constexpr double of_the_shape = std::numeric_limits<double>::quiet_NaN();
    if (!are_results_) return one.number_or(area, of_the_shape);
    if (boxes_ || !one.find(bbox) || nb::len(one.get(bbox)) == 0) return of_the_shape;
    std::vector<double> box;
    one.append_box(box);
    return detection::Box::from(box.data(), BoxFormat::xywh).clamped().area();
  }

  void add(Annotation const& one, Columns& all) const {
    static Name const score("score");
    static Name const iscrowd("iscrowd");
    all.labels.push_back(label_of(one));
    all.areas.push_back(area_of(one));
    if (boxes_ || (are_truths_ && keypoints_)) one.append_box(all.boxes);
    if (keypoints_) add_keypoints(one, all);
    if (are_truths_) {
      all.crowds.push_back(one.number_or(iscrowd, 0));
    } else {
      all.scores.push_back(one.number(score));
    }
  }

  void add_keypoints(Annotation const& one, Columns& all) const {
    static Name const keypoints("keypoints");
    static Name const declared("num_keypoints");
    std::size_t const count = one.append_numbers(keypoints, all.keypoints);
    if (count == 0 || count * all.labels.size() != all.keypoints.size()) {
      one.refuse(fmt::format("{} numbers in its keypoints, unlike others", count));
    }
    double labelled = 0;
    for (std::size_t i = all.keypoints.size() - count + 2; i < all.keypoints.size(); i += 3) {
      labelled += double(all.keypoints[i] > 0);
    }
    if (are_truths_) all.ignored.push_back(double(one.number_or(declared, labelled) == 0));
  }

  bool are_truths_;
  bool are_results_;
  bool boxes_ = iou_type == "bbox";
  bool keypoints_ = iou_type == "keypoints";
  std::optional<nb::dict> labels_;
};

nb::bytes json_member(nb::bytes const& file, nb::bytes const& text, std::string const& name) {
  std::string const list = coco::list_named(name, {path_of(file), {text.c_str(), text.size()}});
  return nb::bytes(list.data(), list.size());
}

nb::tuple truth_boxes(nb::bytes const& file) {
  std::string const path = path_of(file);
  coco::TruthBoxes boxes = without_gil([&] { return coco::read_truth_boxes(path); });
  std::size_t const rows = boxes.rows.size() / boxes.width;
  nb::list warnings;
  for (std::string const& warning : boxes.warnings) warnings.append(to_text(warning));
  return nb::make_tuple(to_text(boxes.image_ids), to_text(boxes.category_ids),
                        array_of<double>(std::move(boxes.rows), {rows, boxes.width}),
                        boxes.has_quoted_ids, warnings);
}

}  // namespace

void bind_annotations(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Annotations>(module, "Annotations")
      .def(nb::init<std::string const&, std::string, std::optional<nb::dict>>(), "side"_a,
           "iou_type"_a, "labels"_a.none())
      .def_ro("iou_type", &Annotations::iou_type)
      .def("columns", &Annotations::columns);
  module.def("json_member", json_member);
  module.def("truth_boxes", truth_boxes);
}

}  // namespace metrikos::python
