#include "io/src/coco/ids.hpp"

#include <bit>
#include <charconv>
#include <tuple>

#include "io/src/json/cursor.hpp"
#include "io/src/text_id.hpp"

namespace metrikos::coco {

IdCode IdTable::code_of(std::string_view spelling) {
  if (IdCode code = no_id; is_whole_number(spelling)) {
    std::from_chars(spelling.data(), spelling.data() + spelling.size(), code);
    if (code < first_listed_code) return code;
  }
  std::scoped_lock const lock(mutex_);
  if (auto const found = codes_.find(spelling); found != codes_.end()) return found->second;
  auto const code = IdCode(first_listed_code + spellings_.size());
  codes_.emplace(spellings_.emplace_back(spelling), code);
  return code;
}

std::string IdTable::spelling(IdCode code) const {
  return code < first_listed_code ? std::to_string(code) : spellings_[code - first_listed_code];
}

std::string IdTable::json(IdCode code) const {
  std::string text = spelling(code);
  return is_whole_number(text) ? text : json::quoted(text);
}

bool IdTable::spelled_before(IdCode a, IdCode b) const {
  enum Kind : std::uint8_t { negative, plain, large, text };
  auto const key = [&](IdCode code) -> std::tuple<Kind, std::size_t, std::string_view> {
    if (code < first_listed_code) return {plain, code, ""};
    std::string_view const own = spellings_[code - first_listed_code];
    if (!is_whole_number(own)) return {text, 0, own};
    return {own[0] == '-' ? negative : large, own.size(), own};
  };
  auto const first = key(a);
  auto const second = key(b);
  bool const both_negative =
      std::get<Kind>(first) == negative && std::get<Kind>(second) == negative;
  return both_negative ? second < first : first < second;
}

IdIndex::IdIndex(Index most)
    : slots_(std::bit_ceil(std::uint64_t(4 * most + 2))),
      shift_(64 - std::countr_zero(slots_.size())) {}

}  // namespace metrikos::coco
