#pragma once

#include <cstdint>
#include <optional>

#include <metrikos/communicator.hpp>

#include "core/src/state.hpp"

namespace metrikos {

/// What it means that keys with one id differ.
enum class SharedIds : std::uint8_t {
  repeats,   // of one thing, and the lowest content hash counts
  distinct,  // things, which all count
};

/// The reduction of keyed rows: which of all ranks' keys count, and in what order. Keys with ids
/// come first, by id; the others follow by content. Equal keys with an id count once.
struct KeyOrdinals {
  static constexpr std::uint32_t dropped = ~std::uint32_t{0};

  /// Some ids, over all ranks.
  struct Ids {
    Index count = 0;
    std::int64_t lowest = 0;
  };

  Vector<std::uint32_t> of_key;  // for each of this rank's keys, in the executor's memory
  Index counted = 0;             // over all ranks
  // Of SharedIds::repeats, those that differ.
  Ids other_content{};
  Ids other_truths{};
};

KeyOrdinals order_keys(Executor executor, Communicator const& comm, State const& state,
                       SharedIds shared);

}  // namespace metrikos
