#pragma once

#include <string>

#include <fmt/format.h>

#include <metrikos/encoded_mask.hpp>

#include "metrics/src/detection/mask/polygon.hpp"
#include "metrics/src/detection/mask/text.hpp"

namespace metrikos::mask {

/// A polygon's outline may be this many pixels wide in all, however it winds.
inline constexpr Index most_crossings = Index{1} << 24;

template <class T>
METRIKOS_INLINE Span<T const> data_of(EncodedMask const& mask) {
  return {static_cast<T const*>(mask.data), mask.size};
}

inline bool is_valid_size(Index height, Index width) {
  return height >= 0 && width >= 0 && height <= most_pixels && width <= most_pixels &&
         (width == 0 || height <= most_pixels / width);
}

/// How many boundaries `decode` may write, or `damaged`.
inline Index room_for(EncodedMask const& mask) {
  if (mask.form != EncodedMask::Form::polygons) return mask.size;
  Index const count = crossing_count(data_of<double>(mask), mask.width);
  return count < 0 || count > most_crossings ? damaged : 2 * count;
}

/// A few points can stand for millions of boundaries, so the polygons on one side of an image have
/// a limit together.
class OutlineBudget {
 public:
  /// Tells whether there was room for the mask, whose `room_for` is `room`.
  bool spend(EncodedMask const& mask, Index room) {
    constexpr Index crossings_per_coordinate = 16;
    if (mask.form == EncodedMask::Form::polygons)
      left_ += crossings_per_coordinate * mask.size - room / 2;
    return left_ >= 0;
  }

 private:
  Index left_ = most_crossings;
};

/// Returns the number of boundaries, or `damaged`.
METRIKOS_INLINE Index decode(EncodedMask const& mask, Span<Boundary> room) {
  Index const pixels = mask.height * mask.width;
  switch (mask.form) {
    case EncodedMask::Form::text:
      return decode_text(data_of<char>(mask), pixels, room.data);
    case EncodedMask::Form::counts:
      return decode_counts(data_of<std::uint32_t>(mask), pixels, room.data);
    default:
      return rasterise(data_of<double>(mask), mask.height, mask.width, room.data,
                       room.data + room.size / 2);
  }
}

// The ends of sentences that begin "detection 3 has".
inline constexpr char const* bad_runs = "run lengths that are damaged, or do not fill its mask";
inline constexpr char const* bad_polygon =
    "a polygon with a coordinate beyond 1e7, or an outline of more than 2^24 pixels";
inline constexpr char const* long_outlines =
    "a polygon that takes the outlines of its image past 2^24 pixels; give its run lengths";
inline std::string other_size(Index height, Index width, std::string const& other,
                              Index other_height, Index other_width) {
  return fmt::format("a mask of {}x{} pixels, and {} has {}x{} (height first)", height, width,
                     other, other_height, other_width);
}

inline std::string bad_size(Index height, Index width) {
  return fmt::format("a mask of {}x{} pixels, and a mask must have fewer than 2^32", height, width);
}

}  // namespace metrikos::mask
