#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/src/text.hpp"

namespace metrikos::csv {

/// Splits text into records by RFC 4180, with any line ends. Fields lose their quotes, and the
/// spaces outside them.
class Records {
 public:
  enum Status : std::uint8_t { complete, unfinished, text_after_quote };

  /// Unless the text is the `last` of its file, a record needs a line end.
  Records(std::string_view text, char delimiter, bool last)
      : text_(text), delimiter_(delimiter), last_(last) {}

  bool done() const { return position_ == text_.size(); }
  /// Where the next record starts. Only a complete one moves it.
  std::size_t position() const { return position_; }
  Status next();
  std::vector<std::string_view> const& fields() const { return fields_; }
  bool spans_lines() const { return spans_lines_; }
  /// Without the empty fields at the end. It is 0 for an empty row.
  std::size_t used_fields() const {
    std::size_t count = fields_.size();
    while (count > 0 && fields_[count - 1].empty()) --count;
    return count;
  }

 private:
  /// The next delimiter, line end or quote, or else the end.
  std::size_t next_mark(std::size_t from);
  void find_marks(std::size_t from);

  std::string_view text_;
  char delimiter_;
  bool last_;
  bool spans_lines_ = false;
  std::size_t position_ = 0;
  std::vector<std::string_view> fields_;
  std::size_t marks_end_ = 0;
  std::uint64_t marks_ = 0;  // a bit for each of the 64 bytes before that
};

/// How a file is written, and where the wanted columns are.
struct Header {
  char delimiter = ',';
  std::optional<char> decimal_mark{};  // none if the first rows do not tell
  Index data_start = 0;
  std::size_t field_count = 0;
  std::vector<std::size_t> columns{};

  /// It comes from a place that writes a thousand as 1.000, as semicolons or its other columns
  /// show.
  bool may_group_by_points = false;

  bool has_points() const { return decimal_mark ? decimal_mark == '.' : !may_group_by_points; }
};

/// The header is the first row that has all the names, in any letter case. It also tells the
/// delimiter. Rows before it are titles.
Header find_header(Text const& text, std::vector<std::string> const& names);

/// Many programs write tabs and bars without quoting, so a quote may be just text. This tells
/// whether a record of several lines would then be as many whole rows.
bool may_be_several_rows(std::string_view record, Header const& header);

/// An empty field and NA are NaN. If the field is no number, `complaint` says why.
double number_in(std::string_view field, Header const& header, std::string_view& complaint);

}  // namespace metrikos::csv
