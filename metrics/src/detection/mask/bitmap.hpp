#pragma once

#include "metrics/src/detection/mask/runs.hpp"

// A bitmap has whole words for each row. Only counts of common bits are asked of it, so within a
// word the pixels lie in the order that is quickest to pack: eight bytes at a time, into one bit of
// each.

namespace metrikos::mask {

using Word = std::uint64_t;

METRIKOS_INLINE Index words_per_row(Index width) { return divide_up(width, 64); }

METRIKOS_INLINE Word bit_of(Index column) { return Word{1} << (column % 8 * 8 + column % 64 / 8); }

/// 64 pixels that lie side by side.
METRIKOS_INLINE Word pack_word(std::uint8_t const* pixels) {
  constexpr Word low_bits = 0x7f7f7f7f7f7f7f7f;
  Word word = 0;
  for (int part = 0; part < 8; ++part) {
    Word bytes = 0;
    memcpy(&bytes, pixels + 8 * part, sizeof bytes);
    word |= ((((bytes & low_bits) + low_bits) | bytes) & ~low_bits) >> (7 - part);
  }
  return word;
}

METRIKOS_INLINE void pack_row(std::uint8_t const* pixels, Index width, Index stride, Word* out) {
  Index const whole = stride == 1 ? width / 64 : 0;
  for (Index word = 0; word < whole; ++word) out[word] = pack_word(pixels + 64 * word);
  for (Index word = whole; word < words_per_row(width); ++word) {
    std::uint8_t gathered[64] = {};
    for (Index i = 0; i < lesser<Index>(64, width - 64 * word); ++i) {
      gathered[i] = pixels[(64 * word + i) * stride];
    }
    out[word] = pack_word(gathered);
  }
}

/// Marks where each column changes, and then carries the changes down the rows.
METRIKOS_INLINE void paint(Runs runs, Index height, Index width, Word* out) {
  Index const row_words = words_per_row(width);
  for (Index i = 0; i < height * row_words; ++i) out[i] = 0;
  for (Index run = 0; run < runs.size; run += 2) {
    for (Index position = runs[run]; position < runs[run + 1];) {
      Index const column = position / height;
      Index const end = lesser<Index>(runs[run + 1], (column + 1) * height);
      out[(position - column * height) * row_words + column / 64] ^= bit_of(column);
      if (end < (column + 1) * height) {
        out[(end - column * height) * row_words + column / 64] ^= bit_of(column);
      }
      position = end;
    }
  }
  for (Index i = row_words; i < height * row_words; ++i) out[i] ^= out[i - row_words];
}

/// As for runs, of the words from `begin` to `end`.
METRIKOS_INLINE std::uint64_t moment_of(Word const* words, Index begin, Index end, Index height,
                                        Index width) {
  std::uint64_t sum = 0;
  for (Index i = begin; i < end; ++i) {
    Word const word = words[i];
    if (word == 0) continue;
    // Each mask has the pixels in whose column one bit is set.
    Index const columns =
        bit_count(word & 0xff00ff00ff00ff00) + 2 * bit_count(word & 0xffff0000ffff0000) +
        4 * bit_count(word & 0xffffffff00000000) + 8 * bit_count(word & 0xaaaaaaaaaaaaaaaa) +
        16 * bit_count(word & 0xcccccccccccccccc) + 32 * bit_count(word & 0xf0f0f0f0f0f0f0f0);
    Index const first = i % words_per_row(width) * 64 * height + i / words_per_row(width);
    sum += first * bit_count(word) + columns * height;
  }
  return sum;
}

METRIKOS_INLINE Index common_bits(Word const* first, Word const* second, Index begin, Index end) {
  Index count = 0;
  for (Index i = begin; i < end; ++i) count += bit_count(first[i] & second[i]);
  return count;
}

}  // namespace metrikos::mask
