#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/src/portable.hpp"

namespace metrikos {

/// Most of an input file is decimals, which are read several times faster in bulk than one by one.
/// So a parser leaves each number's place in the text where its value belongs, to be settled later.
class PendingDecimals {
 public:
  /// How many bytes before `text` must be readable.
  static constexpr Index reach = 33;
  /// Gives the value of any token, from the note that stands at `place`.
  using Reader = std::function<double(double const* place)>;

  explicit PendingDecimals(char const* text) : text_(text) {}

  METRIKOS_INLINE double note(std::string_view token) const {
    return bits_as<double>(std::uint64_t(token.data() + token.size() - text_) << 32 | token.size());
  }
  std::string_view token(double note) const;

  /// Settles `rows` rows of `width` numbers, which are `stride` doubles apart. `read` gets those
  /// that are not of the form 123 or 123.456, and some that are.
  void settle(double* first, Index rows, Index width, Index stride, Reader const& read) const;

  /// The same for `count` numbers side by side, with any decimal mark. Unless `read` gives its
  /// value, each is multiplied by ten to its exponent.
  void settle(double* first, Index count, char mark, std::int8_t const* exponents,
              Reader const& read) const;

 private:
  char const* text_;
};

}  // namespace metrikos
