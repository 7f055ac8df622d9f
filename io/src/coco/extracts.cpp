#include "io/src/coco/extracts.hpp"

#include <fmt/ranges.h>

#include "io/src/coco/document.hpp"
#include "io/src/coco/resolver.hpp"
#include "io/src/json/cursor.hpp"

namespace metrikos::coco {
namespace {

std::string ids_in(Catalog const& catalog, IdTable const& ids) {
  std::vector<std::string> all;
  for (Entry const& entry : catalog.entries) all.push_back(ids.json(entry.id));
  return fmt::format("[{}]", fmt::join(all, ","));
}

}  // namespace

std::string list_named(std::string const& name, Text const& text) {
  json::Cursor cursor = json::Cursor::at_start_of(text);
  if (cursor.peek() != '{') cursor.expected("an object with images and annotations");
  std::string list = "[]";
  cursor.for_each_member([&](std::string const& member) {
    Index const begin = cursor.position();
    cursor.skip_whole_value();
    if (member == name) list = text.read(begin, cursor.position());
    return member != name;
  });
  return list;
}

TruthBoxes read_truth_boxes(std::string const& path) {
  require_kokkos();
  IdTable ids;
  Communicator const alone = Communicator::none();
  Document document = read_document(open_on_ranks(path, alone), alone, {Side::truths, {}, ids, {}});
  Catalogs const truth(document.name, ids, std::move(document.images).value(),
                       std::move(document.categories).value());
  Resolver resolver(truth, document, Side::truths, BoxFormat::xywh, {});
  resolver.resolve(document.records, 0, 0);

  TruthBoxes boxes{ids_in(truth.images, ids),
                   ids_in(truth.categories, ids),
                   {},
                   truth.has_quoted_ids(),
                   resolver.warnings(alone)};
  boxes.rows.reserve(TruthBoxes::width * document.records.rows.size());
  for (Record const& one : document.records.rows) {
    if (one.image == IdIndex::absent || std::uint32_t(one.label) == IdIndex::absent) continue;
    boxes.rows.insert(boxes.rows.end(),
                      {double(one.image), double(one.label), one.box[0], one.box[1], one.box[2],
                       one.box[3], one.value, double(one.crowd)});
  }
  return boxes;
}

}  // namespace metrikos::coco
