#pragma once

#include <array>
#include <mutex>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include <metrikos/mean_average_precision.hpp>

#include "io/src/coco/document.hpp"

namespace metrikos::coco {

/// Checks the records of one file, and turns their ids into places in the ground truth's lists.
/// What cannot be scored gets the label -1 or, if its image is unknown, the image IdIndex::absent.
class Resolver {
 public:
  /// `document` gives the file's name, and its own images and categories if it has any.
  Resolver(Catalogs const& truth, Document const& document, Side side, BoxFormat format,
           Wanted wanted);

  /// Resolves the rows from `first_row` on. That one has the place `first_index` in the file.
  void resolve(Records const& records, Index first_row, Index first_index);

  /// What all ranks found odd in the file.
  std::vector<std::string> warnings(Communicator const& comm) const;

 private:
  enum Oddity : std::uint8_t {
    any_record,
    unknown_image,
    unknown_category,
    ignore_field,
    negative_size,
    outside_image,
    within_one_pixel,
    short_polygon,
    crowd,
    id_zero,
    other_file_name,
    oddity_count
  };
  struct Finding {
    Index count = 0;
    Index first_index = 0;
    Record first{};

    void add(Index index, Record const& record) {
      if (count++ == 0) *this = {1, index, record};
    }
  };
  using Findings = std::array<Finding, oddity_count>;

  void resolve_slice(std::span<Record> records, Index first_index, Findings& findings) const;
  void resolve_shapes(std::span<Record> records, Shape* const* shapes, Index first_index,
                      Findings& findings) const;
  [[noreturn]] void refuse(Index index, Record const& record) const;
  std::string example(Oddity oddity) const;
  bool names_other_image(IdCode file_name, std::uint32_t image) const;
  std::optional<std::string> repeated_annotation_ids(Communicator const& comm) const;

  Catalogs const& truth_;
  std::string file_;
  Side side_;
  BoxFormat format_;
  Wanted wanted_;
  std::vector<std::string> file_warnings_;
  std::optional<IdIndex> own_images_;
  std::optional<IdIndex> own_categories_;
  Findings findings_;
  std::vector<IdCode> annotation_ids_;
  // Of the ground truth's images. Few files need them.
  mutable std::once_flag stems_listed_;
  mutable std::unordered_set<std::string_view> stems_;
};

}  // namespace metrikos::coco
