#pragma once

#include <metrikos/encoded_mask.hpp>

#include "core/src/serial_sort.hpp"
#include "metrics/src/detection/mask/runs.hpp"

// COCO draws a polygon's outline on a grid five times as fine as the image, and a pixel column
// changes between set and clear wherever the outline crosses its middle. This finds the same
// crossings with the same roundings, but without walking the outline.

namespace metrikos::mask {

inline constexpr int fineness = 5;

/// COCO's rounding, which differs from the usual one below zero.
METRIKOS_INLINE int rounded(double value) {
  return int(value + 0.5);  // NOLINT(bugprone-incorrect-roundings)
}

struct FinePoint {
  int x;
  int y;

  METRIKOS_INLINE explicit FinePoint(double const* point)
      : x(rounded(fineness * point[0])), y(rounded(fineness * point[1])) {}
};

/// The number of pixels whose middle is before a fine coordinate, among `limit`.
METRIKOS_INLINE Index pixels_before(int fine, Index limit) {
  return lesser<Index>(greater(fine + fineness / 2, 0) / fineness, limit);
}

/// Calls `cross(column, row)` for each column whose middle the edge crosses.
template <class Cross>
METRIKOS_INLINE void for_each_crossing(FinePoint a, FinePoint b, Index height, Index width,
                                       Cross const& cross) {
  Index const first = pixels_before(lesser(a.x, b.x), width);
  Index const end = pixels_before(greater(a.x, b.x), width);
  if (first == end) return;
  int const dx = greater(a.x, b.x) - lesser(a.x, b.x);
  int const dy = greater(a.y, b.y) - lesser(a.y, b.y);
  bool const from_a = dx >= dy ? a.x < b.x : a.y < b.y;
  FinePoint const from = from_a ? a : b;
  FinePoint const to = from_a ? b : a;
  if (dx >= dy) {
    double const slope = double(to.y - from.y) / dx;
    for (Index column = first; column < end; ++column) {
      // The upper of the two fine points on either side of the middle.
      int const step = int(fineness * column + fineness / 2 - from.x) + int(slope < 0);
      cross(column, pixels_before(rounded(from.y + slope * step), height));
    }
    return;
  }
  double const slope = double(to.x - from.x) / dy;
  double const steps_per_x = 1 / slope;
  for (Index column = first; column < end; ++column) {
    int const middle = int(fineness * column + fineness / 2);
    auto const is_before = [&](int step) {
      return (rounded(from.x + slope * step) <= middle) == (slope > 0);
    };
    int step = int((middle + 0.5 - from.x) * steps_per_x);
    while (!is_before(step)) --step;
    while (is_before(step + 1)) ++step;
    cross(column, pixels_before(from.y + step, height));
  }
}

/// Calls `visit` with the coordinates of each part that encloses something.
template <class Visit>
METRIKOS_INLINE void for_each_part(Span<double const> points, Visit const& visit) {
  for (Index begin = 0, end = 0; begin < points.size; begin = ++end) {
    while (end < points.size && !is_nan(points[end])) ++end;
    if (end - begin >= 6) visit(Span<double const>{points.data + begin, (end - begin) & ~Index{1}});
  }
}

/// The number of boundaries that the polygons can have, or `damaged` if a point is too far out.
METRIKOS_INLINE Index crossing_count(Span<double const> points, Index width) {
  for (double const value : points) {
    if (value > EncodedMask::farthest_point || value < -EncodedMask::farthest_point) return damaged;
  }
  Index count = 0;
  for_each_part(points, [&](Span<double const> part) {
    Index previous = pixels_before(FinePoint(part.end() - 2).x, width);
    for (Index i = 0; i < part.size; i += 2) {
      Index const column = pixels_before(FinePoint(&part[i]).x, width);
      count += greater(column - previous, previous - column);
      previous = column;
    }
  });
  return count;
}

/// Writes the boundaries of one part in order, and returns their number. `spare` holds as many.
METRIKOS_INLINE Index rasterise_part(Span<double const> part, Index height, Index width,
                                     Boundary* out, Boundary* spare) {
  auto const for_each_edge = [&](auto const& visit) {
    FinePoint previous(part.end() - 2);
    for (Index i = 0; i < part.size; i += 2) {
      FinePoint const point(&part[i]);
      visit(previous, point);
      previous = point;
    }
  };
  Index left = width;
  Index right = 0;
  for (Index i = 0; i < part.size; i += 2) {
    left = lesser(left, pixels_before(FinePoint(&part[i]).x, width));
    right = greater(right, pixels_before(FinePoint(&part[i]).x, width));
  }
  if (left == right) return 0;

  // A counting sort by column. Each column is crossed at least twice, so `spare` has the room.
  Boundary* const cursors = spare;
  for (Index i = 0; i <= right - left; ++i) cursors[i] = 0;
  for_each_edge([&](FinePoint a, FinePoint b) {
    ++cursors[pixels_before(lesser(a.x, b.x), width) - left];
    --cursors[pixels_before(greater(a.x, b.x), width) - left];
  });
  Boundary count = 0;
  Boundary fullest = 0;
  for (Boundary i = 0, in_column = 0; i < right - left; ++i) {
    in_column += cursors[i];
    fullest = greater(fullest, in_column);
    cursors[i] = count;
    count += in_column;
  }
  for_each_edge([&](FinePoint a, FinePoint b) {
    for_each_crossing(a, b, height, width, [&](Index column, Index row) {
      out[cursors[column - left]++] = Boundary(column * height + row);
    });
  });
  auto const less = [](Boundary a, Boundary b) { return a < b; };
  if (fullest <= 64) {
    insertion_sort(out, out, count, less);
  } else {
    merge_sort(out, spare, count, less);
  }
  return count;
}

/// The union of the parts. `out` holds `crossing_count` boundaries, and so does `spare`.
METRIKOS_INLINE Index rasterise(Span<double const> points, Index height, Index width, Boundary* out,
                                Boundary* spare) {
  // As in a merge sort, only unions of equally many parts are united: those of 2^k parts wait in
  // `out`, one for each bit of the number of parts so far.
  constexpr int most_waiting = 32;
  Boundary starts[most_waiting + 1]{};
  int waiting = 0;
  auto const unite_last_two = [&] {
    --waiting;
    Boundary* const first = out + starts[waiting - 1];
    Boundary const* const second = out + starts[waiting];
    Index const count =
        unite({first, second - first}, {second, starts[waiting + 1] - starts[waiting]}, spare);
    for (Index i = 0; i < count; ++i) first[i] = spare[i];
    starts[waiting] = Boundary(starts[waiting - 1] + count);
  };
  Index parts = 0;
  for_each_part(points, [&](Span<double const> part) {
    Index const added = rasterise_part(part, height, width, out + starts[waiting], spare);
    if (added == 0) return;
    starts[waiting + 1] = Boundary(starts[waiting] + added);
    ++waiting;
    for (Index carries = ++parts; carries % 2 == 0; carries /= 2) unite_last_two();
  });
  while (waiting > 1) unite_last_two();
  return starts[waiting];
}

}  // namespace metrikos::mask
