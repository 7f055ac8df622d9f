#pragma once

#include <string>
#include <vector>

#include "io/src/text.hpp"

// Parts of an annotation file, for callers that would otherwise make objects of all of it.

namespace metrikos::coco {

/// The text of a member of the top object; "[]" if there is none. It needs no Kokkos.
std::string list_named(std::string const& name, Text const& text);

struct TruthBoxes {
  static constexpr std::size_t width = 8;

  std::string image_ids;  // as JSON, in ascending order
  std::string category_ids;
  /// The places of its image and category in those lists, its box, area and crowd flag. Annotations
  /// of other images or categories are left out.
  std::vector<double> rows;
  bool has_quoted_ids;
  std::vector<std::string> warnings;
};

TruthBoxes read_truth_boxes(std::string const& path);

}  // namespace metrikos::coco
