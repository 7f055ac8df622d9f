#pragma once

#include <cfloat>

#include "core/src/serial_sort.hpp"

// In a crowded image, such as one of cells or from the air, an object touches few others. A tree of
// bounding boxes finds them, so that the time does not grow with the number of pairs.

namespace metrikos::detection {

/// Objects whose extents do not meet have no overlap.
struct Extent {
  double left = DBL_MAX;
  double top = DBL_MAX;
  double right = -DBL_MAX;
  double bottom = -DBL_MAX;

  METRIKOS_INLINE bool meets(Extent const& other) const {
    return (left < other.right) & (other.left < right) & (top < other.bottom) &
           (other.top < bottom);
  }
  METRIKOS_INLINE Extent with(Extent const& other) const {
    return {lesser(left, other.left), lesser(top, other.top), greater(right, other.right),
            greater(bottom, other.bottom)};
  }
};

/// A binary tree over the places from `first` on, in the order of a Z curve.
class Neighbours {
 public:
  /// With fewer truths of a class, or fewer detections, comparing all pairs is as fast.
  static constexpr Index fewest = 512;

  /// `places` has room for the count, and `nodes` for half of it. Both start at place 0.
  METRIKOS_INLINE Neighbours(std::int32_t* places, Extent* nodes, Index first, Index count)
      : places_(places + first), nodes_(nodes + first / 2), first_(first), count_(count) {
    while (leaf_size << depth_ < count) ++depth_;
  }

  /// `keys` is indexed by place.
  template <class ExtentOf>
  METRIKOS_INLINE void build(ExtentOf const& extent_of, std::uint64_t* keys,
                             std::int32_t* spare) const {
    Extent all;
    for (Index i = 0; i < count_; ++i) all = all.with(extent_of(first_ + i));
    for (Index i = 0; i < count_; ++i) {
      Extent const own = extent_of(first_ + i);
      keys[first_ + i] = spread_out((own.left - all.left) / (all.right - all.left)) << 1 |
                         spread_out((own.top - all.top) / (all.bottom - all.top));
      places_[i] = std::int32_t(first_ + i);
    }
    merge_sort(places_, spare, count_,
               [keys](std::int32_t a, std::int32_t b) { return keys[a] < keys[b]; });
    Index const leaves = Index{1} << depth_;
    for (Index leaf = 0; leaf < leaves; ++leaf) nodes_[leaves + leaf] = {};
    for (Index i = 0; i < count_; ++i) {
      Extent& leaf = nodes_[leaves + i / leaf_size];
      leaf = leaf.with(extent_of(places_[i]));
    }
    for (Index node = leaves - 1; node > 0; --node)
      nodes_[node] = nodes_[2 * node].with(nodes_[2 * node + 1]);
  }

  /// Calls `visit(place)` for all that `extent` meets, and for some others.
  template <class Visit>
  METRIKOS_INLINE void near(Extent const& extent, Visit const& visit) const {
    Index const leaves = Index{1} << depth_;
    for (Index leaf = 0; leaf * leaf_size < count_;) {
      int height = lowest_bit(leaves | leaf);
      while (height >= 0 && extent.meets(nodes_[(leaves + leaf) >> height])) --height;
      if (height >= 0) {
        leaf += Index{1} << height;
        continue;
      }
      for (Index i = leaf * leaf_size, end = lesser(++leaf * leaf_size, count_); i < end; ++i)
        visit(places_[i]);
    }
  }

 private:
  static constexpr Index leaf_size = 8;

  /// The bits of a fraction, each with a zero before it.
  METRIKOS_INLINE static std::uint64_t spread_out(double fraction) {
    auto bits = std::uint64_t(fraction > 0 ? lesser(fraction, 1.0) * 0xffffffff : 0);
    std::uint64_t mask = 0xffffffff;
    for (int shift = 16; shift > 0; shift /= 2) {
      mask ^= mask << shift;
      bits = (bits | bits << shift) & mask;
    }
    return bits;
  }

  std::int32_t* places_;
  Extent* nodes_;  // the children of node i are 2i and 2i + 1
  Index first_;
  Index count_;
  int depth_ = 0;
};

}  // namespace metrikos::detection
