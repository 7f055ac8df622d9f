#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/src/portable.hpp"

namespace metrikos::coco {

/// Stands for an id within one process. A number from 0 to 2^31 - 1 is its own code.
using IdCode = std::uint32_t;
inline constexpr IdCode first_listed_code = 0x80000000;
inline constexpr IdCode no_id = 0xffffffff;

/// The codes of all other ids. Text that spells a whole number is that number.
class IdTable {
 public:
  /// Threads may call this at once, but not while others are being called.
  IdCode code_of(std::string_view spelling);

  std::string spelling(IdCode code) const;
  std::string json(IdCode code) const;
  /// Numbers by value, and then text.
  bool precedes(IdCode a, IdCode b) const {
    return a < first_listed_code && b < first_listed_code ? a < b : spelled_before(a, b);
  }

 private:
  bool spelled_before(IdCode a, IdCode b) const;

  std::mutex mutex_;
  std::deque<std::string> spellings_;
  std::unordered_map<std::string_view, IdCode> codes_;
};

/// From codes to places in a list.
class IdIndex {
 public:
  static constexpr std::uint32_t absent = 0xffffffff;

  explicit IdIndex(Index most = 0);

  /// The first place given for a code stays.
  void add(IdCode code, std::uint32_t place) {
    if (Slot& slot = slots_[find(code)]; slot.code == no_id) slot = {code, place};
  }
  std::uint32_t operator[](IdCode code) const { return slots_[find(code)].place; }

 private:
  struct Slot {
    IdCode code = no_id;
    std::uint32_t place = absent;
  };

  std::size_t find(IdCode code) const {
    std::size_t slot = code * 0x9e3779b97f4a7c15 >> shift_;
    while (slots_[slot].code != code && slots_[slot].code != no_id) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  std::vector<Slot> slots_;
  int shift_;
};

}  // namespace metrikos::coco
