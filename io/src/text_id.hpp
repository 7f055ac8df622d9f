#pragma once

#include <cstdint>
#include <string_view>

#include "core/src/portable.hpp"

// Ids that are text become numbers. Checkpoints hold those, so no value here may change.

namespace metrikos {

inline std::uint64_t hash_of_text(std::string_view text, std::uint64_t seed) {
  for (char const byte : text) seed = hash_with(seed, std::uint8_t(byte));
  return scramble(seed);
}

inline std::int64_t query_id_of(std::string_view text) {
  return std::int64_t(hash_of_text(text, 0));
}

inline std::int64_t image_id_of(std::string_view text) {
  return std::int64_t(hash_of_text(text, text.size()) >> 1);
}

}  // namespace metrikos
