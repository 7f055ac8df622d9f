#pragma once

#include "core/src/portable.hpp"

namespace metrikos::detection {

/// How a replicate weights the images.
enum class Draw : std::uint8_t {
  with_replacement,
  /// Images 2i and 2i + 1 are the two sides of one. A replicate takes one side of each at random,
  /// and the next takes the others.
  swaps,
};

/// Which side of an image a replicate of Draw::swaps takes.
METRIKOS_INLINE Index side_drawn(std::uint64_t seed, Index replicate, Index image) {
  std::uint64_t const stream = scramble(hash_with(~seed, std::uint64_t(replicate / 2)));
  return Index(scramble(hash_with(stream, std::uint64_t(image))) >> 63) ^ (replicate & 1);
}

/// The draws of one replicate. Each is a function of the seed, the replicate and its own number,
/// so it does not matter who makes it.
struct Draws {
  std::uint64_t stream;
  Index images;

  METRIKOS_INLINE Draws(std::uint64_t seed, Index replicate, Index images)
      : stream(scramble(hash_with(seed, std::uint64_t(replicate)))), images(images) {}

  METRIKOS_INLINE Index operator[](Index draw) const {
    std::uint64_t const bits = scramble(stream + std::uint64_t(draw + 1) * 0x9e3779b97f4a7c15);
    return Index(double(Index(bits >> 11)) * 0x1p-53 * double(images));
  }
};

}  // namespace metrikos::detection
