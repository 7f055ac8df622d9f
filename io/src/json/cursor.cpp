#include "io/src/json/cursor.hpp"

#include <fmt/format.h>

#include <metrikos/error.hpp>

namespace metrikos::json {

void Cursor::refill() {
  buffer_start_ = position_;
  buffer_ = text_.read(position_, position_ + (1 << 14));
}

int Cursor::peek() {
  while (is_space(current())) ++position_;
  return current();
}

bool Cursor::take(char byte) {
  if (peek() != byte) return false;
  ++position_;
  return true;
}

bool Cursor::skip_string() {
  for (++position_; current() != '"'; position_ += current() == '\\' ? 2 : 1) {
    if (current() == end_of_text) return false;
  }
  ++position_;
  return true;
}

bool Cursor::skip_value() {
  Index depth = 0;
  for (int byte = peek();; byte = current()) {
    if (byte == end_of_text) return depth == 0;
    if (byte == '"') {
      if (!skip_string()) return false;
      if (depth == 0) return true;
      continue;
    }
    bool const closes = byte == '}' || byte == ']';
    if (depth == 0 && (closes || byte == ',' || is_space(byte))) return true;
    ++position_;
    depth += Index(byte == '{' || byte == '[') - Index(closes);
    if (closes && depth == 0) return true;
  }
}

bool Cursor::skip_value_before(Index limit) {
  end_ = std::min(limit, text_.size());
  bool const whole = skip_value();
  end_ = text_.size();
  return whole;
}

std::string Cursor::member_name() {
  if (peek() != '"') expected("a name in double quotes");
  Index const begin = position_;
  if (!skip_string()) expected("a closing quote");
  constexpr Index longest_of_interest = 64;
  std::string name = text_.read(begin + 1, std::min(position_ - 1, begin + longest_of_interest));
  if (!take(':')) expected("a colon");
  return name;
}

void Cursor::expected(std::string_view what) {
  if (peek() == end_of_text) {
    throw InputError(fmt::format("{}: it ends where {} should follow; it may have been cut short",
                                 text_.name(), what));
  }
  throw InputError(fmt::format("{}: expected {} at {}, and found {}", text_.name(), what,
                               text_.place(position_),
                               excerpt(text_.read(position_, position_ + 64))));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  std::string shown;
  for (char const byte : text.substr(0, longest)) {
    if (byte >= ' ' && byte <= '~') {
      shown += byte;
    } else {
      shown += is_space(byte) ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return text.size() > longest ? shown + "..." : shown;
}

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (char const byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7f') {
      out += fmt::format("\\u{:04x}", int{byte});
      continue;
    }
    if (byte == '"' || byte == '\\') out += '\\';
    out += byte;
  }
  return out + '"';
}

}  // namespace metrikos::json
