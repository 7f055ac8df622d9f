#include "python/src/detection_batch.hpp"

#include <algorithm>
#include <limits>

#include <nanobind/stl/string_view.h>

#include <metrikos/error.hpp>

#include "io/src/text_id.hpp"

namespace metrikos::python {
namespace {

constexpr std::array keys{"labels", "boxes",  "scores",     "keypoints", "area", "iscrowd",
                          "ignore", "absent", "incomplete", "image_id",  "masks"};

nb::handle interned_key(int field) {
  static auto const interned = [] {
    std::array<PyObject*, keys.size()> all{};
    std::ranges::transform(keys, all.begin(), PyUnicode_InternFromString);
    return all;
  }();
  return interned[field];
}

bool is_mapping(nb::handle object) {
  return PyDict_Check(object.ptr()) || (!PyList_Check(object.ptr()) && nb::hasattr(object, "keys"));
}

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// None if the key is missing.
nb::object lookup(nb::handle mapping, nb::handle key) {
  if (PyDict_CheckExact(mapping.ptr())) {
    PyObject* const value = PyDict_GetItem(mapping.ptr(), key.ptr());
    return value != nullptr ? nb::borrow(value) : nb::none();
  }
  return mapping.attr("get")(key);
}

[[noreturn]] void refuse(InputName const& name, std::string const& complaint) {
  throw InputError(name.text() + ' ' + complaint);
}

}  // namespace

void DetectionBatch::Column::add(Array const& values, Index rows, InputName const& name) {
  offsets.push_back(offsets.back() + rows);
  if (rows == 0 && values.size() == 0) return;
  pieces.push_back({values, rows});
  if (!values.given()) return;
  if (values.rank() > 3 || (values.rank() == 0 ? 1 : values.extent(0)) != rows) {
    refuse(name, "has the shape " + values.shape_text() + ", and must have " +
                     std::to_string(rows) + (rows == 1 ? " row" : " rows"));
  }
  int const row_rank = values.size() == rows ? 0 : values.rank() - 1;
  if (!std::exchange(has_values, true)) {
    for (int axis = 1; axis <= row_rank; ++axis) row_shape.push_back(values.extent(axis));
  }
  bool same = std::ssize(row_shape) == row_rank;
  for (int axis = 0; same && axis < row_rank; ++axis)
    same = row_shape[axis] == values.extent(axis + 1);
  if (same) return;
  refuse(name, "has the shape " + values.shape_text() + ", unlike the rows of an earlier image");
}

template <class T>
Array DetectionBatch::Column::join(Executor executor, Staging& staging, T blank,
                                   bool positive_only) const {
  if (!has_values) return whole;
  Array::Extents shape{offsets.back()};
  Index width = 1;
  for (Index const extent : row_shape) width *= shape.emplace_back(extent);
  return {concatenate(executor, staging, pieces, width, blank, positive_only), dtype_of<T>(), shape,
          executor.memory()};
}

Array DetectionBatch::Side::offsets_of(Field field) const {
  if (whole_offsets[field].given()) return whole_offsets[field];
  return field == labels || columns[field].has_values ? columns[field].offsets : Array();
}

DetectionBatch::DetectionBatch(Borrowed& borrowed, DetectionOptions const& options,
                               nb::handle detections, nb::handle truths, nb::handle image_ids,
                               bool as_torchmetrics)
    : borrowed_(borrowed), as_torchmetrics_(as_torchmetrics) {
  choose_fields(options);
  if (image_ids.is_none()) {
    detections_.optional.push_back(image_id);
    truths_.optional.push_back(image_id);
  } else if (is_list(image_ids)) {
    Index index = 0;
    for (nb::handle const id : image_ids) {
      InputName const name{"image_ids", index++};
      image_ids_.add(read_ids(id, name), 1, name);
    }
  } else {
    image_ids_.whole = borrowed_.array(image_ids, {"image_ids"});
  }
  read(detections_, detections);
  read(truths_, truths);
  for (Side* side : {&truths_, &detections_}) {
    if (image_ids_.has_values || image_ids_.whole.given()) break;
    image_ids_ = std::move(side->columns[image_id]);
  }
  auto const given = [](ColumnPiece const& piece) { return piece.values.given(); };
  if (image_ids_.has_values && !std::ranges::all_of(image_ids_.pieces, given)) {
    throw InputError("some images of the batch have an image_id, and others have none");
  }
}

void DetectionBatch::choose_fields(DetectionOptions const& options) {
  Field const shape = options.iou_type == IouType::bbox   ? boxes
                      : options.iou_type == IouType::segm ? masks
                                                          : keypoints;
  detections_.required = {labels, scores, shape};
  truths_.required = {labels, shape};
  if (shape == keypoints) truths_.required.push_back(boxes);
  truths_.optional = {area, iscrowd};
  if (as_torchmetrics_) return;
  detections_.optional = {area};
  truths_.optional.push_back(ignore);
  if (options.lvis) truths_.optional.insert(truths_.optional.end(), {absent, incomplete});
}

void DetectionBatch::read(Side& side, nb::handle given) {
  if (is_mapping(given)) return read_whole(side, given);
  if (PySequence_Check(given.ptr()) == 0) {
    refuse({side.name},
           "must be a list with a dictionary for each image, or a dictionary of arrays");
  }
  nb::tuple const images(given);
  for (Field const field : side.required) side.columns[field].pieces.reserve(images.size());
  Index index = 0;
  for (nb::handle const image : images) read_image(side, image, index++);
}

void DetectionBatch::read_whole(Side& side, nb::handle arrays) {
  auto const offsets = [&](char const* key) {
    return borrowed_.array(lookup(arrays, nb::str(key)), {side.name, -1, key});
  };
  side.whole_offsets[labels] = offsets("offsets");
  if (!side.whole_offsets[labels].given()) {
    refuse({side.name}, "is one dictionary without \"offsets\". For one image, put it in a list");
  }
  for (auto const* fields : {&side.required, &side.optional}) {
    for (Field const field : *fields) {
      InputName const name{side.name, -1, keys[field]};
      nb::object const value = lookup(arrays, interned_key(field));
      if (value.is_none() && fields == &side.required) refuse(name, "is missing");
      if (value.is_none()) continue;
      if (field == masks) {
        read_masks(side, value, name);
      } else {
        side.columns[field].whole = borrowed_.array(value, name);
      }
      if (field != absent && field != incomplete) continue;
      char const* const key = field == absent ? "absent_offsets" : "incomplete_offsets";
      side.whole_offsets[field] = offsets(key);
      if (!side.whole_offsets[field].given()) refuse({side.name, -1, key}, "is missing");
    }
  }
}

void DetectionBatch::read_image(Side& side, nb::handle image, Index index) {
  if (!is_mapping(image)) refuse({side.name, index}, "must be a dictionary");
  Index objects = 0;
  for (Field const field : side.required) {
    InputName const name{side.name, index, keys[field]};
    nb::object const value = lookup(image, interned_key(field));
    if (value.is_none()) refuse(name, "is missing");
    if (field != masks) {
      Array const values = borrowed_.array(value, name);
      if (field == labels) objects = values.size();
      side.columns[field].add(values, objects, name);
    } else if (Index const count = read_masks(side, value, name); count != objects) {
      refuse(name,
             "has " + std::to_string(count) + " masks for " + std::to_string(objects) + " labels");
    }
  }
  for (Field const field : side.optional) {
    InputName const name{side.name, index, keys[field]};
    nb::object const value = lookup(image, interned_key(field));
    Array const values = field == image_id ? read_ids(value, name) : borrowed_.array(value, name);
    bool const is_label_list = field == absent || field == incomplete;
    side.columns[field].add(values,
                            field == image_id ? 1
                            : is_label_list   ? values.size()
                                              : objects,
                            name);
  }
}

Array DetectionBatch::read_ids(nb::handle ids, InputName const& name) {
  std::string_view text;
  if (PyUnicode_Check(ids.ptr()) && nb::try_cast(ids, text))
    return borrowed_.integer(image_id_of(text));
  return borrowed_.array(ids, name);
}

Index DetectionBatch::read_masks(Side& side, nb::handle given, InputName const& name) {
  Index count = 0;
  for (nb::handle const item : is_list(given) ? nb::tuple(given) : nb::make_tuple(given)) {
    if (PyDict_Check(item.ptr())) {
      side.encoded_masks.push_back(encoded_.read(item, name));
      ++count;
      continue;
    }
    Array const dense = borrowed_.array(item, name);
    if (dense.rank() > 0 && dense.extent(0) == 0) continue;
    if (dense.rank() != 3) {
      refuse(name,
             "has the shape " + dense.shape_text() + ", and must be [objects, height, width]");
    }
    side.dense_masks.push_back(dense);
    count += dense.extent(0);
  }
  return count;
}

DetectionBatch::Joined DetectionBatch::join(Executor executor, Staging& staging) const {
  auto const integers = [&](Column const& column) {
    return column.join(executor, staging, std::int64_t{0});
  };
  auto const reals = [&](Column const& column) { return column.join(executor, staging, 0.0); };
  constexpr double not_given = std::numeric_limits<double>::quiet_NaN();
  auto const areas = [&](Column const& column) {
    return column.join(executor, staging, not_given, as_torchmetrics_);
  };
  auto const& found = detections_.columns;
  auto const& truth = truths_.columns;
  bool const has_figures = truth[keypoints].has_values;
  return {{.offsets = detections_.offsets_of(labels),
           .boxes = reals(found[boxes]),
           .scores = reals(found[scores]),
           .labels = integers(found[labels]),
           .areas = areas(found[area]),
           .masks = detections_.dense_masks,
           .encoded_masks = detections_.encoded_masks,
           .keypoints = reals(found[keypoints])},
          {.offsets = truths_.offsets_of(labels),
           .boxes = reals(truth[boxes]),
           .labels = integers(truth[labels]),
           .areas = areas(truth[area]),
           .crowds = reals(truth[iscrowd]),
           .ignored = truth[ignore].join(executor, staging, has_figures ? not_given : 0.0),
           .masks = truths_.dense_masks,
           .encoded_masks = truths_.encoded_masks,
           .keypoints = reals(truth[keypoints]),
           .absent = {truths_.offsets_of(absent), integers(truth[absent])},
           .incomplete = {truths_.offsets_of(incomplete), integers(truth[incomplete])}},
          integers(image_ids_)};
}

}  // namespace metrikos::python
