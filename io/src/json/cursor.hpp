#pragma once

#include <string>

#include "io/src/text.hpp"

namespace metrikos::json {

constexpr bool is_space(int byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/// Steps through the outline of a JSON text, byte by byte. It finds where values begin and end, and
/// leaves what is in them to simdjson.
class Cursor {
 public:
  static constexpr int end_of_text = -1;

  Cursor(Text const& text, Index position) : text_(text), position_(position), end_(text.size()) {}
  /// After the byte-order mark, if there is one.
  static Cursor at_start_of(Text const& text) {
    return {text, text.read(0, 3) == "\xef\xbb\xbf" ? 3 : 0};
  }

  Index position() const { return position_; }
  void move_to(Index position) { position_ = position; }

  /// The next byte that is not white space, which it does not take.
  int peek();
  bool take(char byte);
  /// False if the text ends inside the value.
  bool skip_value();
  /// The same, but it gives up soon after the position `limit`.
  bool skip_value_before(Index limit);
  /// The name of an object's member as written, and takes the colon after it.
  std::string member_name();

  void skip_whole_value() {
    if (!skip_value()) expected("the rest of a value");
  }

  /// Calls `take_value` with each member's name until that returns false.
  template <class TakeValue>
  void for_each_member(TakeValue const& take_value) {
    take('{');
    if (take('}')) return;
    do {
      if (!take_value(member_name())) return;
    } while (take(','));
    if (!take('}')) expected("a comma or }");
  }

  /// Throws an InputError that says what was expected here.
  [[noreturn]] void expected(std::string_view what);

 private:
  int current() {
    if (position_ < buffer_start_ || position_ - buffer_start_ >= std::ssize(buffer_)) {
      if (position_ >= end_) return end_of_text;
      refill();
    }
    return static_cast<unsigned char>(buffer_[position_ - buffer_start_]);
  }
  void refill();
  bool skip_string();

  Text const& text_;
  Index position_;
  Index end_;
  Index buffer_start_ = 0;
  std::string buffer_;
};

/// The start of `text`, fit to stand in a message.
std::string excerpt(std::string_view text);
/// `text` as a JSON string.
std::string quoted(std::string_view text);

}  // namespace metrikos::json
