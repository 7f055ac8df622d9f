#include "io/src/coco/catalog.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "io/src/coco/id_reader.hpp"
#include "io/src/json/cursor.hpp"
#include "io/src/text_id.hpp"

namespace metrikos::coco {
namespace {

class EntrySink final : public json::RecordSink {
 public:
  EntrySink(IdTable& ids, std::vector<Entry>& out) : ids_(ids), out_(out) {}

  void make_slots(int count) override { slots_.resize(count); }

  Index parse(int slot, std::span<char> array) override {
    std::vector<Entry> entries;
    IdReader read_id(ids_);
    json::for_each_record({array.data(), array.size()}, [&](json::Object object) {
      Entry& entry = entries.emplace_back();
      json::for_each_member(object, [&](json::Name name, json::Value& value) {
        if (name == "id") {
          std::string_view const token = value.raw_json_token();
          entry.quoted_number =
              token.starts_with('"') && is_whole_number(json::lenient_text(token));
          entry.id = read_id("id", value);
        } else if (name == "file_name" || (name == "name" && entry.name.empty())) {
          entry.name = json::lenient_text(value.raw_json_token());
        } else if (name == "width") {
          entry.width = json::number_in(value.raw_json_token()).value_or(0);
        } else if (name == "height") {
          entry.height = json::number_in(value.raw_json_token()).value_or(0);
        } else if (name == "frequency") {
          entry.frequency = json::lenient_text(value.raw_json_token())[0];
        } else if (bool const absent = name == "neg_category_ids";
                   (absent || name == "not_exhaustive_category_ids") &&
                   !json::is_null(value.raw_json_token())) {
          if (!entry.lvis) entry.lvis = std::make_unique<LvisLists>();
          json::for_each_element("list of categories", value, [&](json::Value& element) {
            (absent ? entry.lvis->absent : entry.lvis->incomplete)
                .push_back(read_id("list of categories", element));
          });
        }
      });
      if (entry.id == no_id) throw json::RecordError{"has no id"};
    });
    slots_[slot] = std::move(entries);
    return std::ssize(slots_[slot]);
  }

  void accept(std::span<int const> slots) override {
    for (int const slot : slots) std::ranges::move(slots_[slot], std::back_inserter(out_));
  }

  void clear() override { out_.clear(); }

 private:
  IdTable& ids_;
  std::vector<Entry>& out_;
  std::vector<std::vector<Entry>> slots_;
};

/// Places by name; a name that several entries have leads to `ambiguous`.
class NameIndex {
 public:
  static constexpr std::uint32_t ambiguous = IdIndex::absent - 1;

  void add(std::string_view name, std::uint32_t place) {
    if (!name.empty() && !places_.emplace(name, place).second) places_[name] = ambiguous;
  }
  std::uint32_t operator[](std::string_view name) const {
    auto const found = places_.find(name);
    return found == places_.end() ? IdIndex::absent : found->second;
  }

 private:
  std::unordered_map<std::string_view, std::uint32_t> places_;
};

std::string_view whole_name(std::string_view name) { return name; }

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

Join join_on(std::string_view (*key)(std::string_view), std::vector<Entry> const& own,
             Catalog const& catalog, std::string const& what) {
  NameIndex names;
  for (std::uint32_t place = 0; place < catalog.size(); ++place) {
    names.add(key(catalog.entries[place].name), place);
  }
  Join join{IdIndex(std::ssize(own))};
  for (Entry const& entry : own) {
    std::uint32_t const same_id = catalog.places[entry.id];
    std::uint32_t place = names[key(entry.name)];
    join.by_name |= place != IdIndex::absent;
    if (same_id != IdIndex::absent) {
      std::string_view const name = key(catalog.entries[same_id].name);
      // Only a name that differs speaks against the id.
      if (name == key(entry.name) || entry.name.empty() ||
          (name.empty() && place == IdIndex::absent)) {
        place = same_id;
      }
    }
    if (place == NameIndex::ambiguous) {
      throw InputError(fmt::format("{} {} fits several of the ground truth's, and its id none",
                                   what, json::quoted(entry.name)));
    }
    join.places.add(entry.id, place);
  }
  return join;
}

bool contradicts(Entry const& a, Entry const& b) {
  auto const differ = [](auto const& x, auto const& y, auto const& none) {
    return x != y && x != none && y != none;
  };
  return differ(a.name, b.name, "") || differ(a.width, b.width, 0) || differ(a.height, b.height, 0);
}

}  // namespace

std::string_view stem_of(std::string_view path) {
  return base_name(path).substr(0, base_name(path).rfind('.'));
}

std::unique_ptr<json::RecordSink> entry_sink(IdTable& ids, std::vector<Entry>& out) {
  return std::make_unique<EntrySink>(ids, out);
}

Catalog::Catalog(std::vector<Entry> listed, IdTable const& ids) : places(std::ssize(listed)) {
  std::vector<std::pair<IdCode, std::uint32_t>> order;
  order.reserve(listed.size());
  for (Entry const& entry : listed) order.emplace_back(entry.id, order.size());
  std::ranges::stable_sort(order, [&](auto a, auto b) { return ids.precedes(a.first, b.first); });
  entries.reserve(listed.size());
  for (auto const& [id, index] : order) {
    if (!entries.empty() && entries.back().id == id) {
      if (!rival && contradicts(listed[index], entries.back())) rival = std::move(listed[index]);
      continue;
    }
    places.add(id, entries.size());
    entries.push_back(std::move(listed[index]));
  }
}

Catalogs::Catalogs(std::string file, IdTable const& ids, std::vector<Entry> images,
                   std::vector<Entry> categories)
    : file(std::move(file)),
      ids(ids),
      images(std::move(images), ids),
      categories(std::move(categories), ids) {
  if (!this->images.rival) return;
  Entry const& second = *this->images.rival;
  Entry const& first = this->images.entries[this->images.places[second.id]];
  throw InputError(fmt::format(
      "{}: the id {} is of two images, {} ({} x {}) and {} ({} x {}), whose annotations cannot be "
      "told apart. Give each image an id of its own",
      this->file, ids.json(first.id), json::quoted(first.name), first.width, first.height,
      json::quoted(second.name), second.width, second.height));
}

bool Catalogs::has_quoted_ids() const {
  return std::ranges::any_of(images.entries, &Entry::quoted_number) ||
         std::ranges::any_of(categories.entries, &Entry::quoted_number);
}

Join join_by_name(std::vector<Entry> const& own, Catalog const& catalog, bool names_are_paths,
                  std::string const& what) {
  Join join = join_on(whole_name, own, catalog, what);
  // Tools record the same image under different folders.
  return join.by_name || !names_are_paths ? join : join_on(base_name, own, catalog, what);
}

}  // namespace metrikos::coco
