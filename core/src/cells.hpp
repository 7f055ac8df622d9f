#pragma once

#include "core/src/kernel.hpp"
#include "core/src/lanes.hpp"
#include "core/src/leading.hpp"
#include "core/src/totals.hpp"

namespace metrikos {

/// One task's way into a Store. With a sign of -1 it takes out, exactly, what it once put in.
class Cells {
 public:
  METRIKOS_INLINE Cells(Copies copies, Index task, Index tasks, int sign = 1)
      : words_(copies.words + (task < copies.count ? task : task % copies.count) * copies.stride),
        sign_(sign),
        shared_(tasks > copies.count) {}

  /// The cells that start `words` further on.
  METRIKOS_INLINE Cells after(Index words) const {
    Cells later = *this;
    if (words_ != nullptr) later.words_ += words;
    return later;
  }

  METRIKOS_INLINE void count(Index cell, std::int64_t amount) const {
    if (shared_) {
      Kokkos::atomic_add(words_ + cell, sign_ * amount);
    } else {
      words_[cell] += sign_ * amount;
    }
  }

  /// Counts one in each of the cells `first + cells[i]`.
  METRIKOS_INLINE void count_each(Index first, std::int32_t const* cells, int size) const {
    Cells const own = after(first);
    // Counts in one cell wait for each other, and the labels of an image come in long runs.
    constexpr int block = 8;
    int i = 0;
    for (; i + block <= size; i += block) {
      std::int32_t const* const next = cells + i;
      std::int32_t differences = 0;
      for (int j = 1; j < block; ++j) differences |= next[j] ^ next[0];
      if (differences == 0) {
        own.count(next[0], block);
      } else {
        for (int j = 0; j < block; ++j) own.count(next[j], 1);
      }
    }
    for (; i < size; ++i) own.count(cells[i], 1);
  }

  METRIKOS_INLINE void raise(Index cell, double value) const {
    auto* const key = reinterpret_cast<std::uint64_t*>(words_ + cell);
    if (shared_) {
      Kokkos::atomic_max(key, ordered(value));
    } else {
      *key = greater(*key, ordered(value));
    }
  }

  METRIKOS_INLINE void add(Index cell, double term) const { ExactSum::split(term, sum(cell)); }

  METRIKOS_INLINE void add(Index cell, Leading const& part) const {
    if (part.high != 0) ExactSum::split(part.high, part.high_unit(), sum(cell));
    if (part.low != 0) ExactSum::split(part.low, part.low_unit(), sum(cell));
  }

  /// Adds up to a tile of terms, and tells whether all were finite.
  KOKKOS_FUNCTION bool add(Index cell, double const* terms, int size) const {
    constexpr int worth_extracting = 6;
    Tile<double> rests[2];
    for (int round = 0; size >= worth_extracting; ++round) {
      int const top = top_exponent(terms, size);
      if (top > Leading::highest_top) break;
      Leading const part = extract(terms, size, top, rests[round & 1]);
      add(cell, part);
      if (part.complete) return true;
      terms = rests[round & 1];
    }
    bool finite = true;
    for (int i = 0; i < size; ++i) {
      add(cell, terms[i]);
      finite &= is_finite(terms[i]);
    }
    return finite;
  }

 private:
  struct AddDigit {
    std::int64_t* words;
    std::int64_t sign;
    bool shared;

    METRIKOS_INLINE void operator()(int word, std::int64_t amount) const {
      if (!shared) return ExactSum::AddTo{words}(word, sign * amount);
      if (!ExactSum::must_carry(word, Kokkos::atomic_fetch_add(words + word, sign * amount)))
        return;
      // Taking the whole word out is right however many threads do it at once.
      std::int64_t const taken = Kokkos::atomic_exchange(words + word, std::int64_t{0});
      Kokkos::atomic_add(words + word, taken & ExactSum::digit_mask);
      Kokkos::atomic_add(words + word + 1, taken >> ExactSum::digit_bits);
    }
  };

  METRIKOS_INLINE AddDigit sum(Index cell) const {
    return {words_ + cell * ExactSum::word_count, sign_, shared_};
  }

  std::int64_t* words_;
  std::int64_t sign_;
  bool shared_;
};

}  // namespace metrikos
