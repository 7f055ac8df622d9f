#include <algorithm>

#include <fmt/format.h>

#include <metrikos/build_info.hpp>

#include "comm/src/collectives.hpp"
#include "io/src/eval/dataset.hpp"
#include "io/src/eval/piece.hpp"
#include "io/src/json/cursor.hpp"

namespace metrikos {
namespace {

constexpr int target = index_of_input("target");
constexpr int queries = index_of_input("queries");
constexpr Index largest_piece = Index{1} << 17;  // so that it stays in a core's cache

class Columns final : public Dataset {
 public:
  Columns(EvalRequest const& request, Communicator const& comm)
      : file_(open_on_ranks(request.csv, comm)),
        piece_size_(std::min(request.batch_size, largest_piece)),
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
    csv::Source const source{*file_.text, header_, names_, first_column_[queries],
                             first_column_[queries + 1]};
    // Only a scan from the start can tell a line end in quotes from the end of a record. So every
    // rank finds all pieces, and parses its own. One alone can guess, as it sees if it was wrong.
    bool scans = ranks_ > 1;
    std::vector<csv::Piece> pieces(4 * std::size_t(host_threads()));
    Index index = 0;
    for (Index start = header_.data_start; start < file_.text->size();) {
      Index count = 0;
      try {
        while (count < std::ssize(pieces) && start < file_.text->size()) {
          pieces[count].start = start;
          start = pieces[count].end = end_of_piece(source, start, piece_size_, scans);
          count += Index(index++ % ranks_ == rank_);
        }
        run_on_host("metrikos::csv::parse", count, [&](Index i) { pieces[i].parse(source); });
      } catch (InputError const&) {
        if (std::exchange(scans, true)) throw;
        start = pieces[0].start;
        continue;
      }
      for (Index i = 0; i < count; ++i) update(metrics, source, pieces[i]);
    }
  }

 private:
  Inputs inputs_in(double const* values, Index rows) const {
    // Rows are samples and columns are classes, however many a piece has of each.
    Inputs inputs{.class_axis = 1};
    for (int input = 0; input < Inputs::count; ++input) {
      Index const width = first_column_[input + 1] - first_column_[input];
      if (width == 0) continue;
      double const* const first = values == nullptr ? nullptr : values + first_column_[input];
      DType const type = input == queries ? DType::int64 : DType::float64;
      inputs[input] =
          width == 1 && input <= target
              ? Array(first, type, {rows}, Memory::host, {std::ssize(names_)})
              : Array(first, type, {rows, width}, Memory::host, {std::ssize(names_), 1});
    }
    return inputs;
  }

  void update(Collection& metrics, csv::Source const& source, csv::Piece const& piece) const {
    try {
      metrics.update(inputs_in(piece.values.data(), piece.row_starts.size()));
    } catch (BadValue const& bad) {
      Index const column =
          first_column_[bad.input] + (bad.position.size() > 1 ? bad.position[1] : 0);
      std::string_view const empty = bad.complaint.starts_with("is NaN") ? "is empty or" : "is";
      source.refuse(piece.row_starts[bad.position[0]],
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
