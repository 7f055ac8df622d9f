#pragma once

#include <cstdint>

#include "core/src/portable.hpp"

namespace metrikos::mask {

/// A pixel's place, counted column by column. A mask is an ascending list of them: where a run of
/// set pixels starts, where it ends, and so on.
using Boundary = std::uint32_t;
using Runs = Span<Boundary const>;

inline constexpr Index most_pixels = 0xffffffff;
/// What the decoders return for damaged input, in place of the number of boundaries.
inline constexpr Index damaged = -1;

/// `out` holds `counts.size` boundaries.
METRIKOS_INLINE Index decode_counts(Span<std::uint32_t const> counts, Index pixels, Boundary* out) {
  Index position = 0;
  for (Index i = 0; i < counts.size; ++i) out[i] = Boundary(position += counts[i]);
  return position == pixels ? counts.size & ~Index{1} : damaged;
}

METRIKOS_INLINE Index area_of(Runs runs) {
  Boundary area = 0;
  for (Index i = 0; i < runs.size; i += 2) area += runs[i + 1] - runs[i];
  return area;
}

/// The sum of the places of the set pixels, which tells masks of one area apart.
METRIKOS_INLINE std::uint64_t moment_of(Runs runs) {
  std::uint64_t sum = 0;
  for (Index i = 0; i < runs.size; i += 2) {
    std::uint64_t const length = runs[i + 1] - runs[i];
    sum += length * runs[i] + length * (length - 1) / 2;
  }
  return sum;
}

/// Without the runs that end before `position`.
METRIKOS_INLINE Runs runs_from(Runs runs, Boundary position) {
  Index const skipped =
      2 * partition_point(0, runs.size / 2, [&](Index i) { return runs[2 * i + 1] <= position; });
  return {runs.data + skipped, runs.size - skipped};
}

METRIKOS_INLINE Index shared_area(Runs first, Runs second) {
  if (first.size == 0 || second.size == 0) return 0;
  Boundary const* a = runs_from(first, second[0]).data;
  Boundary const* b = runs_from(second, first[0]).data;
  if (a == first.end() || b == second.end()) return 0;
  Index shared = 0;
  auto const add_overlap = [&] {
    shared += greater<Index>(Index{lesser(a[1], b[1])} - greater(a[0], b[0]), 0);
  };
  // A run is done with unless it reaches the other's next, so overlapping masks go in step.
  while (a + 2 != first.end() && b + 2 != second.end()) {
    add_overlap();
    if (a[1] > b[2]) {
      b += 2;
    } else if (b[1] > a[2]) {
      a += 2;
    } else {
      a += 2;
      b += 2;
    }
  }
  for (; a != first.end() && b != second.end(); (a[1] < b[1] ? a : b) += 2) add_overlap();
  return shared;
}

/// A crowd region can absorb many detections, so its overlap is relative to the detection alone.
METRIKOS_INLINE double overlap(Index shared, Index detection, Index truth, bool crowd) {
  return shared > 0 ? double(shared) / double(detection + (crowd ? 0 : truth - shared)) : 0;
}

/// `out` holds as many boundaries as both. Returns how many it has.
METRIKOS_INLINE Index unite(Runs first, Runs second, Boundary* out) {
  Index count = 0;
  for (Boundary const *a = first.data, *b = second.data; a != first.end() || b != second.end();) {
    Boundary const*& run = b == second.end() || (a != first.end() && a[0] < b[0]) ? a : b;
    if (count > 0 && run[0] <= out[count - 1]) {
      out[count - 1] = greater(out[count - 1], run[1]);
    } else {
      out[count++] = run[0];
      out[count++] = run[1];
    }
    run += 2;
  }
  return count;
}

}  // namespace metrikos::mask
