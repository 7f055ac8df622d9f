#include <algorithm>

#include <fmt/format.h>

#include <metrikos/build_info.hpp>

#include "comm/src/collectives.hpp"
#include "core/src/parse_number.hpp"
#include "io/src/eval/csv.hpp"
#include "io/src/eval/dataset.hpp"
#include "io/src/json/cursor.hpp"
#include "io/src/text_id.hpp"

namespace metrikos {
namespace {

constexpr int queries = index_of_input("queries");

/// Whole records, and their values.
struct Piece {
  Index start = 0;
  std::string text;
  std::vector<double> values;  // row by row; a query's id is kept as its bits
  std::vector<Index> row_starts;
};

double id_in(std::string_view field) {
  auto const number = parse_number<std::int64_t>(field);
  return bits_as<double>(number ? *number : query_id_of(field));
}

class Columns final : public Dataset {
 public:
  Columns(EvalRequest const& request, Communicator const& comm)
      : file_(open_on_ranks(request.csv, comm)),
        piece_size_(request.batch_size),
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
    // rank finds all pieces, and parses its own.
    std::vector<Piece> pieces(2 * std::size_t(host_threads()));
    Index index = 0;
    for (Index start = header_.data_start; start < file_.text->size();) {
      Index count = 0;
      while (count < std::ssize(pieces) && start < file_.text->size()) {
        start = read_piece(start, pieces[count]);
        count += Index(index++ % ranks_ == rank_);
      }
      run_on_host("metrikos::csv::parse", count, [&](Index i) { parse(pieces[i]); });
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
  Index read_piece(Index start, Piece& piece) const {
    constexpr Index longest_record = Index{1} << 26;
    piece.start = start;
    for (Index size = piece_size_;; size *= 2) {
      piece.text.resize(std::min(size, file_.text->size() - start));
      file_.text->read(start, std::ssize(piece.text), piece.text.data());
      if (start + std::ssize(piece.text) == file_.text->size()) return file_.text->size();
      std::size_t end = piece.text.find_last_of("\r\n") + 1;
      if (piece.text.find('"') != piece.text.npos) {
        csv::Records records(piece.text, header_.delimiter, false);
        auto status = csv::Records::complete;
        while (!records.done() && status == csv::Records::complete) status = records.next();
        // Nothing after a broken record can be trusted, and its parser will say what is wrong.
        end = status == csv::Records::text_after_quote ? piece.text.size() : records.position();
      }
      if (end > 0) {
        piece.text.resize(end);
        return start + Index(end);
      }
      if (size >= longest_record)
        refuse(start, "the row is longer than 64 MiB; is a quote not closed?");
    }
  }

  void parse(Piece& piece) const {
    piece.values.clear();
    piece.row_starts.clear();
    for (csv::Records records(piece.text, header_.delimiter, true); !records.done();) {
      Index const start = piece.start + Index(records.position());
      if (auto const status = records.next(); status != csv::Records::complete) {
        refuse(start, status == csv::Records::unfinished
                          ? "a quote is not closed"
                          : "a field goes on after its closing quote");
      }
      if (records.used_fields() == 0) continue;
      auto const& fields = records.fields();
      if (fields.size() < header_.field_count || records.used_fields() > header_.field_count) {
        refuse(start, fmt::format("the row has {} fields, and the header {}", fields.size(),
                                  header_.field_count));
      }
      piece.row_starts.push_back(start);
      for (Index column = 0; column < std::ssize(names_); ++column) {
        std::string_view const field = fields[header_.columns[column]];
        bool const is_id = column >= first_column_[queries] && column < first_column_[queries + 1];
        std::string_view complaint = is_id && field.empty() ? "is no id" : "";
        piece.values.push_back(is_id ? id_in(field) : csv::number_in(field, header_, complaint));
        if (complaint.empty()) continue;
        refuse(start, fmt::format("column {} has \"{}\", which {}", json::quoted(names_[column]),
                                  json::excerpt(field), complaint));
      }
    }
  }

  void update(Collection& metrics, Piece const& piece) const {
    try {
      metrics.update(inputs_in(piece.values.data(), std::ssize(piece.row_starts)));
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
