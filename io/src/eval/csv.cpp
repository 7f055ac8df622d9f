#include "io/src/eval/csv.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include <fmt/ranges.h>

#include <metrikos/error.hpp>

#include "core/src/parse_number.hpp"
#include "io/src/json/cursor.hpp"

namespace metrikos::csv {
namespace {

bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }
bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

METRIKOS_INLINE std::string_view trimmed(std::string_view field) {
  while (!field.empty() && is_blank(field.front())) field.remove_prefix(1);
  while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
  return field;
}

bool same_letters(std::string_view a, std::string_view b) {
  auto const lower = [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

/// Such as 1,234 or -12.345, where the mark may as well separate thousands.
bool may_be_grouped(std::string_view field) {
  if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
  return field.size() >= 5 && field.size() <= 7 && field[0] != '0' &&
         !is_digit(field[field.size() - 4]) &&
         std::ranges::count_if(field, is_digit) + 1 == std::ssize(field);
}

/// The fields that a name may mean: those spelled exactly so or, if there are none, in any case.
std::vector<std::size_t> matches(std::vector<std::string_view> fields, std::string_view name) {
  std::ranges::transform(fields, fields.begin(), trimmed);
  // NumPy's savetxt writes its header as a comment.
  if (fields[0].starts_with('#') && !name.starts_with('#'))
    fields[0] = trimmed(fields[0].substr(1));
  bool const exact = std::ranges::count(fields, name) > 0;
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (exact ? fields[i] == name : same_letters(fields[i], name)) found.push_back(i);
  }
  return found;
}

/// The mark of a number in which it cannot separate thousands.
std::optional<char> decimal_mark_of(std::string_view field) {
  std::size_t const at = field.find_first_of(".,");
  if (at == field.npos || at != field.find_last_of(".,") || may_be_grouped(field) ||
      field.find_first_not_of("0123456789.,+-eE") != field.npos) {
    return std::nullopt;
  }
  return field[at];
}

std::optional<char> find_decimal_mark(Records records, std::vector<std::size_t> const& columns) {
  std::optional<char> found;
  while (!records.done() && records.next() == Records::complete) {
    for (std::size_t const column : columns) {
      if (column >= records.fields().size()) continue;
      auto const mark = decimal_mark_of(trimmed(records.fields()[column]));
      if (mark == '.') return mark;
      if (mark) found = mark;
    }
  }
  return found;
}

/// A spreadsheet's row of totals would pass for a sample.
void refuse_totals(Text const& text, Header const& header) {
  std::string const tail = text.read(std::max(header.data_start, text.size() - 65536), text.size());
  std::size_t const start = tail.find_last_of("\r\n", tail.find_last_not_of("\r\n\t ,;|")) + 1;
  Records last(std::string_view(tail).substr(start), header.delimiter, true);
  if (last.next() != Records::complete || std::ranges::count(header.columns, 0) > 0) return;
  for (std::string_view const word : {"total", "totals", "grand total", "sum", "average", "mean"}) {
    if (!same_letters(trimmed(last.fields()[0]), word)) continue;
    throw InputError(
        fmt::format("{}: its last row, \"{}\", seems to sum up the others. Delete it or, if it is "
                    "a sample, rename it",
                    text.name(), last.fields()[0]));
  }
}

struct Candidate {
  Records records;  // just after the row
  char delimiter;
  std::size_t found;
};

/// The row with the most of the names, else the widest.
std::optional<Candidate> likeliest_header(std::string_view start, bool whole,
                                          std::vector<std::string> const& names) {
  constexpr int most_title_rows = 100;
  std::optional<Candidate> best;
  auto const merit = [](Candidate const& row) {
    return std::pair(row.found, row.records.used_fields());
  };
  for (char const delimiter : {',', ';', '\t', '|'}) {
    Records records(start, delimiter, whole);
    for (int row = 0;
         row < most_title_rows && !records.done() && records.next() == Records::complete; ++row) {
      auto const is_there = [&](std::string const& name) {
        return !matches(records.fields(), name).empty();
      };
      Candidate const own{records, delimiter, std::size_t(std::ranges::count_if(names, is_there))};
      if (!best || merit(own) > merit(*best)) best = own;
      if (own.found == names.size()) break;
    }
  }
  return best;
}

}  // namespace

void Records::find_marks(std::size_t from) {
  using Bytes [[gnu::vector_size(16)]] = char;
  char const* block = text_.data() + from;
  std::array<char, 64> padded;
  if (text_.size() - from < padded.size()) {
    padded = {};
    text_.copy(padded.data(), padded.size(), from);
    block = padded.data();
  }
  std::uint64_t marks = 0;
  for (int first = 0; first < 64; first += 16) {
    Bytes bytes;
    std::memcpy(&bytes, block + first, sizeof bytes);
    auto const [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(
        ((bytes == delimiter_) | (bytes == '"') | (bytes == '\n') | (bytes == '\r')) & 1);
    constexpr std::uint64_t gather = 0x0102040810204080;  // a bit of each byte, into the highest
    marks |= (low * gather >> 56 | high * gather >> 56 << 8) << first;
  }
  marks_ = marks;
  marks_end_ = from + padded.size();
}

METRIKOS_INLINE std::size_t Records::next_mark(std::size_t from) {
  for (; from < text_.size(); from = marks_end_) {
    if (marks_end_ - from - 1 >= 64) find_marks(from);
    if (std::uint64_t const ahead = marks_ >> (64 + from - marks_end_))
      return from + lowest_bit(ahead);
  }
  return text_.size();
}

Records::Status Records::next() {
  fields_.clear();
  spans_lines_ = false;
  char const* const text = text_.data();
  std::size_t const end = text_.size();
  std::size_t at = position_;
  auto const skip_blanks = [&] {
    while (at < end && is_blank(text[at]) && text[at] != delimiter_) ++at;
  };
  for (;; ++at) {
    skip_blanks();
    std::size_t const begin = at;
    if (at < end && text[at] == '"') {
      do {
        do {
          at = next_mark(at + 1);
          if (at == end) return unfinished;
          spans_lines_ |= is_line_end(text[at]);
        } while (text[at] != '"');
        ++at;
      } while (at < end && text[at] == '"');
      fields_.emplace_back(text + begin + 1, at - begin - 2);
      skip_blanks();
      if (at < end && text[at] != delimiter_ && !is_line_end(text[at])) return text_after_quote;
    } else {
      at = next_mark(at);
      while (at < end && text[at] == '"') at = next_mark(at + 1);
      std::string_view const field = trimmed({text + begin, at - begin});
      fields_.emplace_back(field.data(), field.size());
    }
    if (at == end || text[at] != delimiter_) break;
  }
  if (at == end && !last_) return unfinished;
  while (at < end && is_line_end(text[at])) ++at;
  position_ = at;
  return complete;
}

Header find_header(Text const& text, std::vector<std::string> const& names) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  Index const skipped = text.read(0, 3) == byte_order_mark ? 3 : 0;
  std::string const start = text.read(skipped, 1 << 20);
  if (start.find('\0') != start.npos) {
    throw InputError(text.name() +
                     ": it has zero bytes, as UTF-16 and binary files do. Save it as CSV in UTF-8");
  }
  auto const row = likeliest_header(start, skipped + std::ssize(start) == text.size(), names);
  if (!row) throw InputError(text.name() + ": it has no row of column names");

  Header header{
      row->delimiter, {}, skipped + Index(row->records.position()), row->records.used_fields()};
  for (std::string const& name : names) {
    std::vector<std::size_t> const found = matches(row->records.fields(), name);
    if (found.size() != 1) {
      throw InputError(
          fmt::format("{}: {} column is named {}. The header seems to be: {}", text.name(),
                      found.empty() ? "no" : "more than one", json::quoted(name),
                      json::excerpt(fmt::format("{}", fmt::join(row->records.fields(), ", ")))));
    }
    header.columns.push_back(found[0]);
    header.field_count = std::max(header.field_count, found[0] + 1);  // its name may be empty
  }
  refuse_totals(text, header);
  header.decimal_mark = find_decimal_mark(row->records, header.columns);
  std::vector<std::size_t> all(header.field_count);
  std::iota(all.begin(), all.end(), 0);
  header.may_group_by_points =
      header.delimiter == ';' ||
      (!header.decimal_mark && find_decimal_mark(row->records, all) == ',');
  return header;
}

bool may_be_several_rows(std::string_view record, Header const& header) {
  if (header.delimiter != '\t' && header.delimiter != '|') return false;
  while (!record.empty()) {
    std::string_view const line = record.substr(0, record.find_first_of("\r\n"));
    auto const fields = std::size_t(std::ranges::count(line, header.delimiter)) + 1;
    if (!line.empty() && fields != header.field_count) return false;
    record.remove_prefix(std::min(line.size() + 1, record.size()));
  }
  return true;
}

double number_in(std::string_view field, Header const& header, std::string_view& complaint) {
  field = trimmed(field);
  if (field.size() > 1 && field[0] == '+' && field[1] != '-') field.remove_prefix(1);
  if (auto const value = header.has_points() ? parse_number<double>(field) : std::nullopt)
    return *value;

  if (!header.decimal_mark && may_be_grouped(field) && field.find_first_of(".,") != field.npos) {
    complaint =
        "may have a decimal mark or a thousands separator. If it is the first, say so with "
        "--decimal";
    return 0;
  }
  std::string plain(field);
  if (header.decimal_mark != '.') std::ranges::replace(plain, ',', '.');
  bool const foreign_mark = header.decimal_mark == ',' && field.find('.') != field.npos;
  if (auto const value = foreign_mark ? std::nullopt : parse_number<double>(plain)) return *value;

  if (same_letters(field, "true") || same_letters(field, "false")) return double(field.size() == 4);
  for (std::string_view const missing : {"", "na", "n/a", "#n/a", "null", "none"}) {
    if (same_letters(field, missing)) return std::numeric_limits<double>::quiet_NaN();
  }
  bool const marked = field.find_first_of(header.decimal_mark == ',' ? "." : ",") != field.npos;
  complaint = marked
                  ? "is not a number. Use one decimal mark throughout, and no thousands separator"
                  : "is not a number";
  return 0;
}

}  // namespace metrikos::csv
