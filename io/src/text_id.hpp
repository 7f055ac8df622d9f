#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/src/portable.hpp"

// Ids that are text become numbers. Checkpoints hold those, so no value here may change.

namespace metrikos {

/// As a number would be printed: "007" stays text.
inline bool is_whole_number(std::string_view text) {
  std::string_view const digits = text.substr(text.starts_with('-') ? 1 : 0);
  auto const is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  return text == "0" ||
         (!digits.empty() && digits[0] != '0' && std::ranges::all_of(digits, is_digit));
}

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
