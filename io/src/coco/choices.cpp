#include "io/src/coco/choices.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "metrics/src/detection/protocol.hpp"

namespace metrikos::coco {
namespace {

/// The places of the entries that the user names by id or, failing that, by name.
std::vector<std::int64_t> places_of(std::vector<std::string> const& chosen, Catalog const& catalog,
                                    IdTable& ids, std::string const& missing) {
  std::vector<std::int64_t> places;
  for (std::string const& text : chosen) {
    std::int64_t place = catalog.places[ids.code_of(text)];
    if (place == IdIndex::absent) {
      place = std::ranges::find(catalog.entries, text, &Entry::name) - catalog.entries.begin();
    }
    if (place == catalog.size()) throw InputError(fmt::format("{} \"{}\"", missing, text));
    places.push_back(place);
  }
  return places;
}

/// The classes that are rare, common and frequent.
std::vector<ClassGroup> lvis_groups(Catalogs const& truth) {
  auto const lacks = [&](char const* noun, Entry const& entry, char const* what) {
    return InputError(fmt::format("{}: the {} with id {} has no {}, which LVIS needs", truth.file,
                                  noun, truth.ids.json(entry.id), what));
  };
  for (Entry const& image : truth.images.entries) {
    if (!image.lvis) throw lacks("image", image, "neg_category_ids");
  }
  std::vector<ClassGroup> groups{{"rare", {}}, {"common", {}}, {"frequent", {}}};
  for (Index place = 0; place < truth.categories.size(); ++place) {
    Entry const& category = truth.categories.entries[place];
    std::size_t const group = std::string_view("rcf").find(category.frequency);
    if (group >= groups.size()) throw lacks("category", category, "frequency of r, c or f");
    groups[group].labels.push_back(place);
  }
  return groups;
}

}  // namespace

Wanted wanted_by(CocoRequest const& request) {
  if (request.results.empty()) throw InputError("no result file was given");
  if (request.iou_types.empty()) throw InputError("no IoU type was given");
  Wanted wanted{.boxes = false, .lvis = request.options.lvis};
  for (DetectionOptions options = request.options; IouType const type : request.iou_types) {
    if (std::ranges::count(request.iou_types, type) > 1) {
      throw InputError(fmt::format("the IoU type {} is given twice", name_of(type)));
    }
    options.iou_type = type;
    wanted.boxes |= type == IouType::bbox;
    wanted.masks |= type == IouType::segm;
    wanted.keypoints += std::ssize(detection::completed(options).sigmas);
  }
  if (wanted.keypoints == 0 && !request.options.sigmas.empty()) {
    throw InputError("sigmas are for the IoU type keypoints");
  }
  return wanted;
}

DetectionOptions options_for(CocoRequest const& request, Catalogs const& truth, IdTable& ids) {
  DetectionOptions options = request.options;
  options.truth_box_format = BoxFormat::xywh;
  for (ClassGroup& group : options.class_groups) {
    for (std::int64_t& label : group.labels) {
      label = truth.categories.places[ids.code_of(std::to_string(label))];
    }
    std::erase(group.labels, IdIndex::absent);
  }
  if (options.lvis) options.class_groups = lvis_groups(truth);
  options.image_ids.reset();
  if (!request.image_ids.empty()) {
    options.image_ids =
        places_of(request.image_ids, truth.images, ids, truth.file + " has no image");
  }
  std::vector<std::int64_t> all(truth.categories.size());
  std::iota(all.begin(), all.end(), 0);
  options.classes = request.classes.empty() ? all
                                            : places_of(request.classes, truth.categories, ids,
                                                        truth.file + " has no category");
  return options;
}

}  // namespace metrikos::coco
