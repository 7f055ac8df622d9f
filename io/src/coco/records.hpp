#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <metrikos/encoded_mask.hpp>

#include "core/src/vector.hpp"
#include "io/src/coco/ids.hpp"

namespace metrikos::coco {

enum class Side : std::uint8_t { truths, detections };

/// What the IoU types of a run need of each record.
struct Wanted {
  bool boxes = true;
  bool masks = false;
  Index keypoints = 0;  // how many each object has
  bool lvis = false;

  bool shapes() const { return masks || keypoints > 0; }
};

/// One annotation or detection. The metric reads its fields in place, as strided arrays.
struct Record {
  static constexpr Index most_shape_words = (1 << 23) - 1;

  double box[4];  // NaN where there is none, and none is needed
  double value;   // a detection's score; a truth's area, or NaN
  // IdCodes as parsed, and places in the ground truth's lists once resolved.
  std::uint32_t image;
  std::int32_t label;
  /// A truth's own id, if it is a plain number. Of a detection, the code of its file_name as
  /// parsed, and its result file once resolved.
  std::uint32_t origin;
  bool crowd;
  std::uint32_t ignore : 1;
  std::uint32_t shape_words : 23;
};

/// The head of a record's mask and keypoints, which follow it. Places count words from its start.
struct Shape {
  Index index;  // of the record in its file, once resolved
  Index height;
  Index width;
  std::uint32_t mask_place;
  std::uint32_t mask_size;
  std::uint32_t keypoints_place;  // x and y, and for a truth also the visibility
  EncodedMask::Form form;
  bool has_short_part;
  bool unlabelled;

  static constexpr Index words = 5;

  double const* word(Index place) const { return reinterpret_cast<double const*>(this) + place; }
  /// What follows the head, of a shape that has `size` words in all.
  std::span<double const> data(Index size) const { return {word(words), word(size)}; }
  EncodedMask mask() const { return {form, height, width, word(mask_place), mask_size}; }
};
static_assert(sizeof(Shape) == Shape::words * sizeof(double));

/// Records, and their shapes in the same order. Nothing in them is a pointer or an offset into the
/// whole, so they are joined, cut and sent by copying.
struct Records {
  Vector<Record> rows;
  Vector<double> shapes;

  /// The shape of each row from `first` on; none if the run has no shapes.
  std::vector<Shape*> shapes_from(Index first = 0) const;
  /// Copies on all threads.
  void append(std::span<Records const* const> parts);
  void remove_first(Index count);
};

/// "(id 12) " for an annotation with such an id.
std::string id_remark(Side side, Record const& record);
/// "annotation 7 (id 12)" or "detection 7".
std::string record_name(Side side, Index index, Record const& record);

}  // namespace metrikos::coco
