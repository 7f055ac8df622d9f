#include <algorithm>

#include <fmt/format.h>

#include <metrikos/build_info.hpp>

#include "comm/src/collectives.hpp"
#include "core/src/parse_number.hpp"
#include "io/src/decimals.hpp"
#include "io/src/eval/csv.hpp"
#include "io/src/eval/dataset.hpp"
#include "io/src/json/cursor.hpp"
#include "io/src/text_id.hpp"

namespace metrikos {
namespace {

constexpr int queries = index_of_input("queries");
constexpr Index longest_record = Index{1} << 26;

/// Whole records, and their values. Threads fill neighbouring ones.
struct alignas(128) Piece {
  Index start = 0;
  std::string padded;
  Vector<double> values;  // row by row; a query's id is kept as its bits
  Vector<Index> row_starts;

  char* resize(Index size) {
    padded.resize(PendingDecimals::reach + size);
    return padded.data() + PendingDecimals::reach;
  }
  std::string_view text() const { return std::string_view(padded).substr(PendingDecimals::reach); }
};

double id_in(std::string_view field) {
  auto const number = parse_number<std::int64_t>(field);
  return bits_as<double>(number ? *number : query_id_of(field));
}

class Columns final : public Dataset {
 public:
  Columns(EvalRequest const& request, Communicator const& comm)
      : file_(open_on_ranks(request.csv, comm)),
        piece_size_(std::min(request.batch_size, longest_record)),
        rank_(comm.rank()),
        ranks_(file_.on_all_ranks ? comm.size() : 1) {
    for (int input = 0; input < Inputs::count; ++input) {
      std::string_view list = request.sources[input];
      while (!list.empty()) {
        names_.emplace_back(list.substr(0, list.find(',')));
        list.remove_prefix(std::min(names_.back().size() + 1, list.size()));
      }
      first_column_[input + 1] = std::ssize(names_);
    }
    together(comm, [&] {
      if (file_.text) header_ = csv::find_header(*file_.text, names_);
    });
    if (request.decimal_mark) header_.decimal_mark = request.decimal_mark;
  }

  Inputs shapes() const override { return inputs_in(nullptr, 2); }
  std::string name() const override { return file_.text ? file_.text->name() : ""; }

  void feed(Collection& metrics) const override {
    if (!file_.text) return;
    std::vector<BatchAxis> const axes = metrics.batch_axes(shapes());
    if (!axes[0].divisible) throw InputError(name() + ": its rows must be the samples");
    // Only a scan from the start can tell a line end in quotes from the end of a record. So every
    // rank finds all pieces, and parses its own. One alone can guess, as it sees if it was wrong.
    bool scans = ranks_ > 1;
    std::vector<Piece> pieces(2 * std::size_t(host_threads()));
    Index index = 0;
    for (Index start = header_.data_start; start < file_.text->size();) {
      Index count = 0;
      try {
        while (count < std::ssize(pieces) && start < file_.text->size()) {
          start = read_piece(start, scans, pieces[count]);
          count += Index(index++ % ranks_ == rank_);
        }
        run_on_host("metrikos::csv::parse", count, [&](Index i) { parse(pieces[i]); });
      } catch (InputError const&) {
        if (std::exchange(scans, true)) throw;
        start = pieces[0].start;
        continue;
      }
      for (Index i = 0; i < count; ++i) update(metrics, pieces[i]);
    }
  }

 private:
  Inputs inputs_in(double const* values, Index rows) const {
    Inputs inputs;
    for (int input = 0; input < Inputs::count; ++input) {
      Index const width = first_column_[input + 1] - first_column_[input];
      if (width == 0) continue;
      double const* const first = values == nullptr ? nullptr : values + first_column_[input];
      DType const type = input == queries ? DType::int64 : DType::float64;
      inputs[input] =
          width == 1 ? Array(first, type, {rows}, Memory::host, {std::ssize(names_)})
                     : Array(first, type, {rows, width}, Memory::host, {std::ssize(names_), 1});
    }
    return inputs;
  }

  [[noreturn]] void refuse(Index offset, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}: {}", name(), file_.text->place(offset), cause));
  }

  /// Returns where the next piece starts.
  Index read_piece(Index start, bool scans, Piece& piece) const {
    piece.start = start;
    for (Index size = piece_size_;; size *= 2) {
      Index const length = std::min(size, file_.text->size() - start);
      file_.text->read(start, length, piece.resize(length));
      if (start + length == file_.text->size()) return file_.text->size();
      std::string_view const text = piece.text();
      std::size_t end = text.find_last_of("\r\n") + 1;
      if (scans && text.find('"') != text.npos) {
        csv::Records records(text, header_.delimiter, false);
        auto status = csv::Records::complete;
        while (!records.done() && status == csv::Records::complete) status = records.next();
        // Nothing after a broken record can be trusted, and its parser will say what is wrong.
        end = status == csv::Records::text_after_quote ? text.size() : records.position();
      }
      if (end > 0) {
        piece.resize(Index(end));
        return start + Index(end);
      }
      if (size >= longest_record)
        refuse(start, "the row is longer than 64 MiB; is a quote not closed?");
    }
  }

  void parse(Piece& piece) const {
    constexpr std::size_t in_cache = 512;
    piece.values.resize(0);
    piece.row_starts.resize(0);
    std::vector<std::string_view> wanted;
    for (csv::Records records(piece.text(), header_.delimiter, true); !records.done();) {
      Index const start = piece.start + Index(records.position());
      auto const status = records.next();
      auto const& fields = records.fields();
      std::size_t const used = records.used_fields();
      if (status == csv::Records::complete && used == 0) continue;
      if (status != csv::Records::complete || fields.size() < header_.field_count ||
          used > header_.field_count) {
        convert(wanted, piece);  // an earlier fault comes first
        refuse(start, status == csv::Records::unfinished ? "a quote is not closed"
                      : status == csv::Records::text_after_quote
                          ? "a field goes on after its closing quote"
                          : fmt::format("the row has {} fields, and the header {}", fields.size(),
                                        header_.field_count));
      }
      piece.row_starts.push_back(start);
      for (std::size_t const column : header_.columns)
        wanted.emplace_back(fields[column].data(), fields[column].size());
      if (wanted.size() >= in_cache) convert(wanted, piece);
    }
    convert(wanted, piece);
  }

  /// Moves the wanted fields of whole rows to the piece's values.
  void convert(std::vector<std::string_view>& fields, Piece& piece) const {
    Index const first = piece.values.size();
    Index const count = std::ssize(fields);
    piece.values.resize(first + count);
    double* const values = piece.values.data() + first;
    PendingDecimals const decimals(piece.text().data());
    auto const with_sign = [&](Index i, double value) {
      auto const sign = std::uint64_t(fields[i].starts_with('-')) << 63;
      return bits_as<double>(bits_as<std::uint64_t>(value) ^ sign);
    };
    for (Index row = 0; row < count; row += std::ssize(names_)) {
      for (Index column = 0; column < std::ssize(names_); ++column) {
        std::string_view digits = fields[row + column];
        digits.remove_prefix(std::size_t(digits.starts_with('-')));
        values[row + column] = in_bulk(column) ? decimals.note(digits) : 0;
      }
    }
    Index const whole = count / 4;
    PendingDecimals::Reader const read = [&](double const* place) {
      Index const i = place - values;
      return with_sign(i, value_of(fields[i], first + i, piece));
    };
    decimals.settle(values, whole, 4, 4, read);
    decimals.settle(values + 4 * whole, count % 4, 1, 1, read);
    for (Index i = 0; i < count; ++i) values[i] = with_sign(i, values[i]);
    fields.clear();
  }

  bool is_id(Index column) const {
    return column >= first_column_[queries] && column < first_column_[queries + 1];
  }
  bool in_bulk(Index column) const { return header_.has_points() && !is_id(column); }

  double value_of(std::string_view field, Index place, Piece const& piece) const {
    Index const column = place % std::ssize(names_);
    std::string_view complaint = is_id(column) && field.empty() ? "is no id" : "";
    double const value = is_id(column) ? id_in(field) : csv::number_in(field, header_, complaint);
    if (complaint.empty()) return value;
    refuse(piece.row_starts[place / std::ssize(names_)],
           fmt::format("column {} has \"{}\", which {}", json::quoted(names_[column]),
                       json::excerpt(field), complaint));
  }

  void update(Collection& metrics, Piece const& piece) const {
    try {
      metrics.update(inputs_in(piece.values.data(), piece.row_starts.size()));
    } catch (BadValue const& bad) {
      Index const column =
          first_column_[bad.input] + (bad.position.size() > 1 ? bad.position[1] : 0);
      std::string_view const empty = bad.complaint.starts_with("is NaN") ? "is empty or" : "is";
      refuse(piece.row_starts[bad.position[0]],
             fmt::format("column {} {}{}", json::quoted(names_[column]), empty,
                         bad.complaint.substr(2)));
    }
  }

  SharedText file_;
  Index piece_size_;
  int rank_;
  int ranks_;
  std::vector<std::string> names_;  // input by input
  std::array<Index, Inputs::count + 1> first_column_{};
  csv::Header header_;
};

}  // namespace

std::unique_ptr<Dataset> open_columns(EvalRequest const& request, Communicator const& comm) {
  return std::make_unique<Columns>(request, comm);
}

}  // namespace metrikos
