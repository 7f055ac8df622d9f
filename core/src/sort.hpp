#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "core/src/bucket.hpp"
#include "core/src/serial_sort.hpp"

#ifdef METRIKOS_BACKEND_CUDA
#include <cub/device/device_merge_sort.cuh>
#endif

namespace metrikos {

// An Item has `key_words` and `key(word)`: unsigned words, most significant first. Results are
// reproducible because items with equal keys are interchangeable, not because of arrival order.

template <class Item, int Words = Item::key_words, int First = 0>
struct KeyOrder {
  METRIKOS_INLINE bool operator()(Item const& a, Item const& b) const {
    for (int word = First; word + 1 < Words; ++word) {
      if (a.key(word) != b.key(word)) return a.key(word) < b.key(word);
    }
    return a.key(Words - 1) < b.key(Words - 1);
  }
};

namespace radix {

/// How far to shift the keys 0 to `range` so that they fall into at most `buckets`.
inline int shift_for(std::uint64_t range, std::uint64_t buckets) {
  return std::max(0, int(std::bit_width(range)) - int(std::bit_width(buckets)) + 1);
}

/// The range of each key word over some items.
template <class Item>
struct Bounds {
  std::array<std::uint64_t, Item::key_words> low;
  std::array<std::uint64_t, Item::key_words> high{};

  Bounds() { low.fill(~std::uint64_t{0}); }

  template <class Source>
  Bounds(Source const source, Index begin, Index end) : Bounds() {
    Bounds local;
    for (Index i = begin; i < end; ++i) {
      Item item;
      if (!source(i, item)) continue;
      for (int word = 0; word < Item::key_words; ++word) {
        local.include(word, item.key(word), item.key(word));
      }
    }
    *this = local;
  }

  void include(int word, std::uint64_t from, std::uint64_t to) {
    low[word] = std::min(low[word], from);
    high[word] = std::max(high[word], to);
  }
};

/// Maps keys to buckets in order, by the leading bits in which they differ. Those may span words,
/// so that one class spreads as well as a thousand.
template <class Item>
struct Digit {
  std::uint64_t low[Item::key_words]{};
  std::uint64_t scale[Item::key_words]{};
  int shift[Item::key_words]{};
  Index bucket_count = 1;

  Digit(Bounds<Item> const& bounds, Index most_buckets) {
    for (int word = 0; word < Item::key_words && most_buckets >= 2 * bucket_count; ++word) {
      if (bounds.high[word] <= bounds.low[word]) continue;
      std::uint64_t const range = bounds.high[word] - bounds.low[word];
      low[word] = bounds.low[word];
      shift[word] = shift_for(range, most_buckets / bucket_count);
      std::uint64_t const values = (range >> shift[word]) + 1;
      for (int earlier = 0; earlier < word; ++earlier) scale[earlier] *= values;
      scale[word] = 1;
      bucket_count *= Index(values);
      if (shift[word] > 0) break;
    }
  }

  METRIKOS_INLINE Index operator()(Item const& item) const {
    std::uint64_t bucket = 0;
    for (int word = 0; word < Item::key_words; ++word) {
      bucket += ((item.key(word) - low[word]) >> shift[word]) * scale[word];
    }
    return Index(bucket);
  }
};

inline constexpr Index few = 16;
inline constexpr Index most_buckets = 2048;
inline constexpr Index most_for_one_thread = Index{1} << 16;

/// Sorts items that agree in the key words before `Word`.
template <int Word, class Item>
void sort_on_thread(Item* items, Item* spare, Index count) {
  constexpr KeyOrder<Item, Item::key_words, Word> less;
  if (count <= few) return insertion_sort(items, items, count, less);
  std::uint64_t low = items[0].key(Word);
  std::uint64_t high = low;
  for (Index i = 1; i < count; ++i) {
    low = std::min(low, items[i].key(Word));
    high = std::max(high, items[i].key(Word));
  }
  if (low == high) {
    if constexpr (Word + 1 < Item::key_words) sort_on_thread<Word + 1>(items, spare, count);
    return;
  }
  int const shift = shift_for(high - low, std::min(4 * count, most_buckets));
  auto const digit = [=](Item const& item) { return (item.key(Word) - low) >> shift; };

  std::array<std::uint32_t, most_buckets> cursors;
  auto const used = std::span(cursors).first(((high - low) >> shift) + 1);
  std::fill(used.begin(), used.end(), 0);
  for (Index i = 0; i < count; ++i) ++cursors[digit(items[i])];
  std::uint32_t total = 0;
  std::uint32_t fullest = 0;
  for (std::uint32_t& cursor : used) {
    fullest = std::max(fullest, cursor);
    total += std::exchange(cursor, total);
  }
  for (Index i = 0; i < count; ++i) spare[cursors[digit(items[i])]++] = items[i];

  for (Index bucket = 0, begin = 0; fullest > few && begin < count; begin = cursors[bucket++]) {
    Index const size = cursors[bucket] - begin;
    if (size > few) sort_on_thread<Word>(spare + begin, items + begin, size);
  }
  // One pass finishes all the small buckets: no item moves past the start of its own.
  insertion_sort(spare, items, count, less);
}

template <class Item, class Source>
Digit<Item> first_digit(Index count, Source const& source) {
  Slices const slices(Executor::host(), count, 4096);
  std::vector<Bounds<Item>> parts(slices.size());
  run_on_host("metrikos::sort::bounds", slices.size(), [&](Index slice) {
    parts[slice] = {source, slices.begin(slice), slices.end(slice)};
  });
  Bounds<Item> all;
  for (auto const& part : parts) {
    for (int word = 0; word < Item::key_words; ++word) {
      all.include(word, part.low[word], part.high[word]);
    }
  }
  return {all, std::clamp<Index>(count / 64, 2, most_buckets)};
}

/// Most significant digit first: the threads share one pass, and then take buckets that fit their
/// caches. Kokkos' own sort is single-threaded on the host.
template <class Item, class Source>
Vector<Item> sorted(Index count, Source const& source, Digit<Item> const& digit) {
  Executor const host = Executor::host();
  Buckets<Item> buckets = bucketed<Item>(host, count, source, digit.bucket_count, digit);
  if (digit.bucket_count == 1) return std::move(buckets.items);
  Item* const items = buckets.items.data();
  auto const& starts = buckets.starts;

  Slices const slices(host, buckets.items.size(), 1024);
  run_on_host("metrikos::sort::buckets", slices.size(), [&](Index slice) {
    Vector<Item> spare;
    auto start = std::lower_bound(starts.begin(), starts.end(), slices.begin(slice));
    for (; *start < slices.end(slice); ++start) {
      Index const size = start[1] - *start;
      if (size > most_for_one_thread) continue;
      spare.resize(std::max(size, spare.size()));
      sort_on_thread<0>(items + *start, spare.data(), size);
    }
  });
  for (auto start = starts.begin(); start + 1 != starts.end(); ++start) {
    Index const size = start[1] - *start;
    if (size <= most_for_one_thread) continue;
    StoredItems<Item> const own{items + *start};
    Digit<Item> const next = first_digit<Item>(size, own);
    if (next.bucket_count == 1) continue;  // all are equal
    Vector<Item> const part = sorted(size, own, next);
    Slices const pieces(host, size, 4096);
    run_on_host("metrikos::sort::copy", pieces.size(), [&](Index piece) {
      Index const begin = pieces.begin(piece);
      std::copy(part.data() + begin, part.data() + pieces.end(piece), items + *start + begin);
    });
  }
  return std::move(buckets.items);
}

}  // namespace radix

struct OneBucket {
  template <class Item>
  METRIKOS_INLINE Index operator()(Item const& /*item*/) const {
    return 0;
  }
};

/// The source's items in key order.
template <class Item, class Source>
Vector<Item> sorted([[maybe_unused]] Executor executor, Index count, Source const& source) {
  Region const region("metrikos::sort");
#ifdef METRIKOS_BACKEND_CUDA
  if (!executor.on_host()) {
    Vector<Item> items = bucketed<Item>(executor, count, source, 1, OneBucket{}).items;
    std::size_t size = 0;
    auto const sort_with = [&](void* scratch) {
      check_cuda(cub::DeviceMergeSort::SortKeys(scratch, size, items.data(), items.size(),
                                                KeyOrder<Item>{},
                                                device_space(executor).cuda_stream()));
    };
    sort_with(nullptr);
    sort_with(Buffer(Memory::device, size).data());
    return items;
  }
#endif
  return radix::sorted(count, source, radix::first_digit<Item>(count, source));
}

}  // namespace metrikos
