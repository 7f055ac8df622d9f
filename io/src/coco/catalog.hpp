#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/src/coco/ids.hpp"
#include "io/src/json/list.hpp"

namespace metrikos::coco {

/// The classes that an LVIS image is known not to show, and those not all labelled in it.
struct LvisLists {
  std::vector<IdCode> absent;
  std::vector<IdCode> incomplete;
};

/// An image or a category.
struct Entry {
  IdCode id = no_id;
  std::string name;  // an image's is its file name
  double width = 0;  // 0 where it is not given
  double height = 0;
  std::unique_ptr<LvisLists> lvis;
  char frequency = 0;          // in LVIS: r, c or f
  bool quoted_number = false;  // its id is such as "7"
};

std::unique_ptr<json::RecordSink> entry_sink(IdTable& ids, std::vector<Entry>& out);

/// The ground truth's images or categories, each once and in the order of their ids. Their places
/// are the same on every rank, and are what the metric takes for ids and labels.
struct Catalog {
  std::vector<Entry> entries;
  IdIndex places;

  /// The first id that was listed for two things with different names or sizes, and the second.
  std::optional<Entry> rival{};

  Catalog(std::vector<Entry> listed, IdTable const& ids);
  Index size() const { return std::ssize(entries); }
};

/// The lists that records refer to.
struct Catalogs {
  std::string file;
  IdTable const& ids;
  Catalog images;
  Catalog categories;

  /// Throws if two images have one id, since their annotations cannot be told apart.
  Catalogs(std::string file, IdTable const& ids, std::vector<Entry> images,
           std::vector<Entry> categories);
  bool has_quoted_ids() const;
};

/// A file's name without its folders and extension.
std::string_view stem_of(std::string_view path);

/// How the ids of a result file with `own` images or categories lead to places in `catalog`.
struct Join {
  IdIndex places;
  bool by_name = false;  // otherwise no name is shared, and only the ids remain
};

/// `what` begins the message about a name that fits several entries.
Join join_by_name(std::vector<Entry> const& own, Catalog const& catalog, bool names_are_paths,
                  std::string const& what);

}  // namespace metrikos::coco
