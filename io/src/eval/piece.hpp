#pragma once

#include <string>
#include <vector>

#include "io/src/eval/csv.hpp"

namespace metrikos::csv {

/// A file, and the columns that are wanted of it.
struct Source {
  Text const& text;
  Header const& header;
  std::vector<std::string> const& names;
  Index first_id;  // the columns from here to `end_of_ids` hold the ids of queries
  Index end_of_ids;

  bool is_id(Index column) const { return column >= first_id && column < end_of_ids; }
  [[noreturn]] void refuse(Index offset, std::string_view cause) const;
};

/// Whole records of a file, and their values. Threads fill neighbouring ones.
class alignas(128) Piece {
 public:
  Index start = 0;
  Index end = 0;
  Vector<double> values;  // row by row; a query's id is kept as its bits
  Vector<Index> row_starts;

  /// Throws an InputError for the first fault.
  void parse(Source const& source);

 private:
  void convert(Source const& source, Span<std::string_view const> fields);
  double value_of(Source const& source, std::string_view field, Index place) const;
  [[noreturn]] void refuse_field(Source const& source, std::string_view field, Index place,
                                 std::string_view complaint) const;
  std::string_view text() const;

  Vector<char> padded_;
  Vector<std::int8_t> exponents_;
};

/// Where a piece of about `size` bytes ends. Unless it `scans`, that may be a line end in quotes,
/// which the piece then takes for a quote that is not closed.
Index end_of_piece(Source const& source, Index start, Index size, bool scans);

}  // namespace metrikos::csv
