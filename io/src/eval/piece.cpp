#include "io/src/eval/piece.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "core/src/parse_number.hpp"
#include "core/src/reader.hpp"
#include "io/src/decimals.hpp"
#include "io/src/json/cursor.hpp"
#include "io/src/text_id.hpp"

namespace metrikos::csv {
namespace {

/// Cuts off an ending such as e-05, which is how most programs write one.
METRIKOS_INLINE std::int8_t take_exponent(std::string_view& number) {
  if (number.size() < 5 || (number.end()[-4] | ' ') != 'e') return 0;
  int const sign = ',' - number.end()[-3];  // which lies between + and -
  auto const tens = unsigned(number.end()[-2] - '0');
  auto const ones = unsigned(number.end()[-1] - '0');
  if (sign * sign != 1 || tens > 9 || ones > 9) return 0;
  number.remove_suffix(4);
  return std::int8_t(sign * int(10 * tens + ones));
}

METRIKOS_INLINE bool is_negative(std::string_view field) {
  return !field.empty() && field[0] == '-';
}

METRIKOS_INLINE double with_sign_of(std::string_view field, double value) {
  return bits_as<double>(bits_as<std::uint64_t>(value) ^ std::uint64_t(is_negative(field)) << 63);
}

double id_in(std::string_view field) {
  // 007 and 7 may be two queries.
  auto const number = is_whole_number(field) ? parse_number<std::int64_t>(field) : std::nullopt;
  return bits_as<double>(number ? *number : query_id_of(field));
}

std::string fault_of(Records const& records, Records::Status status, Header const& header) {
  if (status == Records::unfinished) return "a quote is not closed";
  if (status == Records::text_after_quote) return "a field goes on after its closing quote";
  return fmt::format("the row has {} fields, and the header {}", records.fields().size(),
                     header.field_count);
}

}  // namespace

void Source::refuse(Index offset, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}: {}", text.name(), text.place(offset), cause));
}

std::string_view Piece::text() const {
  return {padded_.data() + PendingDecimals::reach, padded_.end()};
}

void Piece::parse(Source const& source) {
  constexpr std::size_t in_cache = 512;
  Header const& header = source.header;
  padded_.resize(PendingDecimals::reach + end - start);
  source.text.read(start, end - start, std::fill_n(padded_.data(), PendingDecimals::reach, ' '));
  values.resize(0);
  row_starts.resize(0);
  std::vector<std::string_view> wanted(in_cache + header.columns.size());
  std::size_t count = 0;
  auto const flush = [&] { convert(source, {wanted.data(), Index(std::exchange(count, 0))}); };
  for (Records records(text(), header.delimiter, true); !records.done();) {
    Index const row_start = start + Index(records.position());
    auto const status = records.next();
    auto const& fields = records.fields();
    std::size_t const used = records.used_fields();
    if (status == Records::complete && used == 0) continue;
    if (status != Records::complete || fields.size() < header.field_count ||
        used > header.field_count) {
      flush();  // an earlier fault comes first
      source.refuse(row_start, fault_of(records, status, header));
    }
    if (records.spans_lines() &&
        may_be_several_rows(
            text().substr(row_start - start, start + records.position() - row_start), header)) {
      flush();
      source.refuse(
          row_start,
          "a quote here closes on a later line, and the lines between look like whole rows. "
          "If they are, remove the quotes or save the file with all fields quoted");
    }
    row_starts.push_back(row_start);
    for (std::size_t const column : header.columns) wanted[count++] = fields[column];
    if (count >= in_cache) flush();
  }
  flush();
}

/// Takes the wanted fields of whole rows.
void Piece::convert(Source const& source, Span<std::string_view const> const fields) {
  Index const first = values.size();
  values.resize(first + fields.size);
  exponents_.resize(fields.size);
  double* const own = values.data() + first;
  std::int8_t* const exponents = exponents_.data();
  PendingDecimals const decimals(text().data());
  for (Index i = 0; i < fields.size; ++i) {
    std::string_view digits = fields[i];
    digits.remove_prefix(std::size_t(is_negative(digits)));
    exponents[i] = take_exponent(digits);
    own[i] = decimals.note(digits);
  }
  Index const width = std::ssize(source.names);
  for (Index column = 0; column < width; ++column) {
    if (!source.is_id(column) && (source.header.decimal_mark || source.header.has_points()))
      continue;
    for (Index i = column; i < fields.size; i += width) own[i] = decimals.note(text().substr(0, 0));
  }
  decimals.settle(own, fields.size, source.header.decimal_mark.value_or('.'), exponents,
                  [&](double const* place) {
                    Index const i = place - own;
                    return with_sign_of(fields[i], value_of(source, fields[i], first + i));
                  });
  bool any_large = false;
  for (Index i = 0; i < fields.size; ++i) {
    own[i] = with_sign_of(fields[i], own[i]);
    any_large |= std::abs(own[i]) >= whole_limit<double>;
  }
  for (Index i = 0; any_large && i < fields.size; ++i) {
    auto const whole = parse_number<std::int64_t>(fields[i]);
    if (!whole || source.is_id(i % width) || !is_nan(metrikos::convert<double>(*whole))) continue;
    refuse_field(source, fields[i], first + i,
                 "a double cannot hold. Subtract an offset or, to round it, add a decimal mark");
  }
}

double Piece::value_of(Source const& source, std::string_view field, Index place) const {
  Index const width = std::ssize(source.names);
  bool const is_id = source.is_id(place % width);
  std::string_view complaint = is_id && field.empty() ? "is no id" : "";
  double const value = is_id ? id_in(field) : number_in(field, source.header, complaint);
  if (!complaint.empty()) refuse_field(source, field, place, complaint);
  return value;
}

void Piece::refuse_field(Source const& source, std::string_view field, Index place,
                         std::string_view complaint) const {
  Index const width = std::ssize(source.names);
  source.refuse(row_starts[place / width], fmt::format("column {} has \"{}\", which {}",
                                                       json::quoted(source.names[place % width]),
                                                       json::excerpt(field), complaint));
}

Index end_of_piece(Source const& source, Index start, Index size, bool scans) {
  constexpr Index usual_row = 1024;
  constexpr Index longest_row = Index{1} << 26;
  for (Index first = scans ? 0 : std::max<Index>(size - usual_row, 0);
       start + size < source.text.size(); size *= 2, first = 0) {
    std::string const text = source.text.read(start + first, start + size);
    std::size_t end = text.find_last_of("\r\n") + 1;
    if (scans && text.find('"') != text.npos) {
      Records records(text, source.header.delimiter, false);
      auto status = Records::complete;
      while (!records.done() && status == Records::complete) status = records.next();
      // Nothing after a broken record can be trusted, and its parser will say what is wrong.
      end = status == Records::text_after_quote ? text.size() : records.position();
    }
    if (end > 0) return start + first + Index(end);
    if (size >= longest_row)
      source.refuse(start, "the row is longer than 64 MiB; is a quote not closed?");
  }
  return source.text.size();
}

}  // namespace metrikos::csv
