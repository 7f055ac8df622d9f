#include "io/src/coco/resolver.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "io/src/json/cursor.hpp"
#include "metrics/src/detection/box.hpp"
#include "metrics/src/detection/mask/encoded.hpp"

namespace metrikos::coco {
namespace {

using detection::Box;

bool has_names(std::vector<Entry> const& entries) {
  return std::ranges::any_of(entries, [](Entry const& entry) { return !entry.name.empty(); });
}

}  // namespace

Resolver::Resolver(Catalogs const& truth, Document const& document, Side side, BoxFormat format,
                   Wanted wanted)
    : truth_(truth), file_(document.name), side_(side), format_(format), wanted_(wanted) {
  if (side == Side::truths) {
    if (!truth.categories.rival) return;
    Entry const& second = *truth.categories.rival;
    file_warnings_.push_back(
        fmt::format("{}: the categories {} and {} have one id, {}, and so are one class", file_,
                    json::quoted(truth.categories.entries[truth.categories.places[second.id]].name),
                    json::quoted(second.name), truth.ids.json(second.id)));
    return;
  }
  auto const join = [&](std::optional<std::vector<Entry>> const& own, Catalog const& catalog,
                        bool is_images) -> std::optional<IdIndex> {
    if (!own || !has_names(*own) || !has_names(catalog.entries)) return std::nullopt;
    char const* name = is_images ? "file_name" : "category name";
    Join found = join_by_name(*own, catalog, is_images, fmt::format("{}: the {}", file_, name));
    if (found.by_name) return std::move(found.places);
    file_warnings_.push_back(fmt::format("{}: it shares no {} with {}, so they are joined by id",
                                         file_, name, truth.file));
    return std::nullopt;
  };
  own_images_ = join(document.images, truth.images, true);
  own_categories_ = join(document.categories, truth.categories, false);
}

void Resolver::refuse(Index index, Record const& record) const {
  Box const box = Box::from(record.box, format_);
  std::string const cause = [&] {
    if (!box.finite() && !is_nan(record.box[0]))
      return fmt::format("the bbox {}, which is too large", record.box);
    if (side_ == Side::truths) {
      if (!box.inverted()) return fmt::format("the negative area {}", record.value);
      return fmt::format("the bbox {}, whose {} is negative. It must be x, y, width and height",
                         record.box, box.width < 0 ? "width" : "height");
    }
    return fmt::format("image_id {}, {} is not in {}", truth_.ids.json(record.image),
                       own_images_ ? "whose file_name" : "which", truth_.file);
  }();
  throw InputError(fmt::format("{}: {} has {}", file_, record_name(side_, index, record), cause));
}

bool Resolver::names_other_image(IdCode file_name, std::uint32_t image) const {
  if (file_name == no_id || own_images_) return false;
  std::string const name = truth_.ids.spelling(file_name);
  if (stem_of(name) == stem_of(truth_.images.entries[image].name)) return false;
  std::call_once(stems_listed_, [this] {
    for (Entry const& entry : truth_.images.entries) stems_.insert(stem_of(entry.name));
    stems_.erase("");
  });
  return stems_.contains(stem_of(name));
}

void Resolver::resolve_slice(std::span<Record> records, Index first_index,
                             Findings& findings) const {
  IdIndex const& images = own_images_ ? *own_images_ : truth_.images.places;
  IdIndex const& categories = own_categories_ ? *own_categories_ : truth_.categories.places;
  bool const is_truth = side_ == Side::truths;
  BoxFormat const format = format_;
  IdCode image_id = no_id;
  std::uint32_t image = IdIndex::absent;
  IdCode file_name = no_id;
  bool misnamed = false;
  double right_edge = 0;
  double bottom_edge = 0;

  for (Record& record : records) {
    if (record.image != image_id) {
      image_id = record.image;
      image = images[image_id];
      file_name = no_id;
      misnamed = false;
      Entry const* entry = image == IdIndex::absent ? nullptr : &truth_.images.entries[image];
      bool const sized = entry != nullptr && entry->width > 2 && entry->height > 2;
      right_edge = sized ? 1.2 * entry->width : std::numeric_limits<double>::max();
      bottom_edge = sized ? 1.2 * entry->height : right_edge;
    }
    std::uint32_t const category = categories[IdCode(record.label)];
    Box const box = Box::from(record.box, format);
    double const right = box.x + box.width;
    double const bottom = box.y + box.height;
    auto const note = [&](Oddity oddity, bool holds) METRIKOS_INLINE_LAMBDA {
      if (holds) [[unlikely]] {
        findings[oddity].add(first_index + (&record - records.data()), record);
      }
    };
    if ((!box.finite() && !is_nan(record.box[0])) ||
        (is_truth ? box.inverted() || record.value < 0 : image == IdIndex::absent)) [[unlikely]] {
      refuse(first_index + (&record - records.data()), record);
    }
    note(unknown_category, category == IdIndex::absent);
    if (is_truth) {
      note(unknown_image, image == IdIndex::absent);
      note(ignore_field, record.ignore != 0 && !record.crowd && !wanted_.lvis);
      note(crowd, record.crowd && !wanted_.lvis);
      note(id_zero, record.origin == 0 && !record.crowd);
    } else {
      if (record.origin != file_name) [[unlikely]] {
        file_name = record.origin;
        misnamed = names_other_image(file_name, image);
      }
      note(other_file_name, misnamed);
      record.origin = 0;
      note(negative_size, box.inverted());
      note(outside_image, right > right_edge || bottom > bottom_edge);
      note(within_one_pixel, right <= 2 && bottom <= 2 && is_finite(2 * right_edge));
    }
    record.image = image;
    record.label = std::int32_t(category);
  }
  findings[any_record].count = std::ssize(records);
}

void Resolver::resolve_shapes(std::span<Record> records, Shape* const* shapes, Index first_index,
                              Findings& findings) const {
  for (Index i = 0; i < std::ssize(records); ++i) {
    Shape& shape = *shapes[i];
    shape.index = first_index + i;
    if (!wanted_.masks || records[i].image == IdIndex::absent) continue;
    Entry const& image = truth_.images.entries[records[i].image];
    auto const refuse = [&](std::string const& what) {
      throw InputError(
          fmt::format("{}: {} has {}", file_, record_name(side_, shape.index, records[i]), what));
    };
    auto const name = [&] { return "image " + truth_.ids.json(image.id); };
    auto const height = Index(std::clamp(image.height, 0.0, 1e18));
    auto const width = Index(std::clamp(image.width, 0.0, 1e18));
    if (shape.form == EncodedMask::Form::polygons) {
      if (height == 0 || width == 0) refuse("polygons, and " + name() + " has no height and width");
      shape.height = height;
      shape.width = width;
    } else if (height > 0 && width > 0 && (shape.height != height || shape.width != width)) {
      refuse(mask::other_size(shape.height, shape.width, name(), height, width));
    }
    if (!mask::is_valid_size(shape.height, shape.width))
      refuse(mask::bad_size(shape.height, shape.width));
    if (shape.has_short_part) findings[short_polygon].add(shape.index, records[i]);
  }
}

void Resolver::resolve(Records const& records, Index first_row, Index first_index) {
  constexpr Index slice = 2048;
  auto const rows = std::span(records.rows).subspan(first_row);
  std::vector<Shape*> const shapes = records.shapes_from(first_row);
  std::vector<Findings> parts(divide_up(std::ssize(rows), slice));
  run_on_host("metrikos::coco::resolve", std::ssize(parts), [&](Index part) {
    Index const first = part * slice;
    auto const own = rows.subspan(first, std::min(slice, std::ssize(rows) - first));
    resolve_slice(own, first_index + first, parts[part]);
    if (!shapes.empty()) resolve_shapes(own, &shapes[first], first_index + first, parts[part]);
  });
  for (Index i = 0; side_ == Side::truths && i < std::ssize(rows); ++i) {
    if (rows[i].origin != no_id) annotation_ids_.push_back(rows[i].origin);
  }
  for (Findings const& part : parts) {
    for (int oddity = 0; oddity < oddity_count; ++oddity) {
      Index const earlier = findings_[oddity].count;
      if (earlier == 0) findings_[oddity] = part[oddity];
      findings_[oddity].count = earlier + part[oddity].count;
    }
  }
}

std::string Resolver::example(Oddity oddity) const {
  auto const& [count, index, record] = findings_[oddity];
  if (count == 0) return "";
  std::string name = record_name(side_, index, record);
  if (oddity == unknown_image) return name + " with image_id " + truth_.ids.json(record.image);
  if (oddity == other_file_name) {
    return fmt::format("{} with the file_name {} and image_id {}", name,
                       json::quoted(truth_.ids.spelling(record.origin)),
                       truth_.ids.json(record.image));
  }
  if (oddity != unknown_category) return name;
  return name + " with category_id " + truth_.ids.json(IdCode(record.label));
}

std::optional<std::string> Resolver::repeated_annotation_ids(Communicator const& comm) const {
  std::vector<std::vector<IdCode>> by_rank(comm.size());
  for (IdCode const id : annotation_ids_)
    by_rank[comm.size() > 1 ? id % comm.size() : 0].push_back(id);
  Vector<IdCode> const own = deal(comm, by_rank).values;
  // Most tools number them in order.
  Index repeats = 0;
  if (std::ranges::adjacent_find(own, std::greater_equal{}) != own.end()) {
    IdIndex places(own.size());
    for (std::uint32_t i = 0; i < own.size(); ++i) {
      places.add(own[i], i);
      repeats += Index(places[own[i]] != i);
    }
  }
  repeats = sum_by_key(comm, {{0, repeats}})[0].count;
  if (repeats == 0) return std::nullopt;
  return fmt::format(
      "{}: {} annotations repeat another's id. Each counts here, but pycocotools takes one for all "
      "with that id, so its figures differ",
      file_, repeats);
}

std::vector<std::string> Resolver::warnings(Communicator const& comm) const {
  std::array<Index, oddity_count> counts{};
  auto const all = all_gather(comm, findings_);
  for (Index i = 0; i < all.values.size(); ++i) counts[i % oddity_count] += all[i].count;

  std::vector<std::string> warnings = file_warnings_;
  auto const warn = [&](Oddity oddity, Index fewest, std::string_view what) {
    if (counts[oddity] < std::max<Index>(fewest, 1)) return;
    auto const examples = all_gather_text(comm, example(oddity));
    warnings.push_back(fmt::format(
        "{}: {} ({} of {}, the first being {})", file_, what, counts[oddity], counts[any_record],
        *std::ranges::find_if(examples, [](auto const& text) { return !text.empty(); })));
  };
  warn(unknown_image, 1, "annotations whose image is not in \"images\" are left out");
  warn(
      unknown_category, 1,
      side_ == Side::truths
          ? "annotations whose category is not in \"categories\" are left out"
          : fmt::format(
                "detections whose category is not in {} are left out; the class ids may be shifted",
                truth_.file));
  warn(other_file_name, 1,
       fmt::format("detections are scored on the image of their image_id, but their file_name is "
                   "that of another in {}",
                   truth_.file));
  warn(crowd, counts[any_record], "every annotation has \"iscrowd\" set, and a crowd never counts");
  warn(id_zero, 1,
       "an annotation with the id 0 counts here, but pycocotools takes its match for a miss, so "
       "its figures may be lower");
  warn(ignore_field, 1, "\"ignore\" has no effect, as in pycocotools; \"iscrowd\" has");
  warn(short_polygon, 1, "polygon parts of fewer than 3 points enclose nothing");
  warn(negative_size, 1,
       "boxes of negative width or height count as empty, where pycocotools exempts them; check "
       "--box-format");
  warn(outside_image, counts[any_record] / 10,
       "boxes run far outside their image; check --box-format, and that they are in the pixels of "
       "the original image");
  warn(within_one_pixel, counts[any_record],
       "boxes lie in the image's first pixels; they must be in pixels, not fractions");
  if (side_ == Side::detections) return warnings;
  if (counts[any_record] == 0)
    warnings.push_back(file_ + ": it has no annotations, so every figure is undefined");
  if (auto repeats = repeated_annotation_ids(comm)) warnings.push_back(std::move(*repeats));
  return warnings;
}

}  // namespace metrikos::coco
