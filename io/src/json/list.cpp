// Nobody can tell where a record starts without reading all before it, since strings may hold
// braces. So starts are guessed, and then proved by induction: if a block begins at a true start
// and parses as whole records, its end is a true start too. Where that fails, a Cursor finds the
// truth. Ranks do with their shares what threads do with blocks.

#include "io/src/json/list.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <metrikos/build_info.hpp>
#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "io/src/json/cursor.hpp"

namespace metrikos::json {
namespace {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr Index block_size = 256;  // so that short inputs are cut too
#else
constexpr Index block_size = Index{128} << 10;  // with simdjson's index, it fits a core's cache
#endif
constexpr int blocks_per_thread = 16;
constexpr Index longest_record = Index{1} << 30;
constexpr Index no_limit = std::numeric_limits<Index>::max();

/// How far a rank got.
struct Progress {
  Index begin;
  Index position;  // a true start if `begin` is one, or the end of the list
  Index records = 0;
  bool closed = false;
  bool failed = false;  // in the record at `position`
};

void separate_lines(char* begin, char* end) {
  std::transform(begin, end, begin, [](char byte) { return byte == '\r' ? '\n' : byte; });
  for (char* at = begin; (at = static_cast<char*>(std::memchr(at, '\n', end - at))) != nullptr;) {
    char const* before = at;
    while (is_space(*before)) --before;
    char* const line_end = at;
    while (at != end && is_space(*at)) ++at;
    if (*before == '}' && at != end && *at == '{') *line_end = ',';
  }
}

class ListReader {
 public:
  ListReader(List const& list, RecordSink& sink)
      : list_(list), sink_(sink), most_blocks_(blocks_per_thread * host_threads()) {
    sink.make_slots(most_blocks_);
    Cursor cursor(list.text, list.begin);
    cursor.peek();
    first_ = cursor.position();
    // Records mostly open with the same name, and the objects nested in them with another.
    if (cursor.take('{') && cursor.peek() == '"') {
      std::string const start = list.text.read(cursor.position(), cursor.position() + 32);
      opening_ = start.substr(0, start.find('"', 1));
    }
  }

  Index first() const { return first_; }
  std::string const& error() const { return error_; }

  /// What looks like the start of a record, between `begin` and `end`.
  std::optional<Index> guess(Index begin, Index end) const {
    for (Index window = 512; begin < end;
         begin += window - 128, window = std::min(4 * window, block_size)) {
      std::string const bytes = list_.text.read(begin, std::min(begin + window, end));
      for (std::size_t at = 0; (at = bytes.find('}', at)) != bytes.npos;) {
        auto const take = [&](std::string_view token) {
          at = std::min(bytes.find_first_not_of(" \n\r\t", at), bytes.size());
          bool const found = std::string_view(bytes).substr(at).starts_with(token);
          at += found ? token.size() : 0;
          return found;
        };
        ++at;
        if (!(take(",") || list_.is_lines) || !take("{")) continue;
        Index const start = begin + Index(at) - 1;
        if (take(opening_)) return start;
      }
    }
    return std::nullopt;
  }

  /// Reads from `begin` to the first record that starts at `limit` or later.
  Progress read(Index begin, Index limit) {
    sink_.clear();
    Progress progress{begin, begin};
    Index const end = std::min(limit, list_.text.size());
    // The list may be a short one in a long file, so the rounds start small.
    for (int blocks = most_blocks_ / blocks_per_thread; goes_on(progress, limit);
         blocks = std::min(2 * blocks, most_blocks_)) {
      std::vector<Index> const starts = guess_blocks(progress.position, blocks, limit);
      if (starts.size() > 1) {
        read_round(starts, progress);
      } else {
        read_exactly(0, progress.position + blocks * block_size, progress);
        if (!progress.failed) sink_.accept(std::array{0});
      }
      if (list_.progress && end > begin) {
        list_.progress(double(progress.position - begin) / double(end - begin));
      }
    }
    return progress;
  }

 private:
  static bool goes_on(Progress const& progress, Index limit) {
    return !progress.closed && !progress.failed && progress.position < limit;
  }

  /// The starts of up to `blocks` blocks, and the end of the last.
  std::vector<Index> guess_blocks(Index begin, int blocks, Index limit) const {
    Index const end = std::min(limit, list_.text.size());
    std::vector<std::optional<Index>> guesses(std::min<Index>(blocks, (end - begin) / block_size));
    run_on_host("metrikos::json::guess", std::ssize(guesses), [&](Index block) {
      Index const from = begin + (block + 1) * block_size;
      guesses[block] = guess(from, std::min(from + block_size, end));
    });
    std::vector<Index> starts{begin};
    for (auto const& start : guesses) {
      if (start) starts.push_back(*start);
    }
    if (std::ssize(guesses) < blocks) starts.push_back(limit);
    return starts;
  }

  Index parse(int slot, Index begin, Index end) const {
    thread_local std::vector<char> buffer;
    buffer.resize(std::max<std::size_t>(buffer.size(), end - begin + 2 + 2 * padding));
    char* const first = buffer.data() + padding;
    char* last = first + 1 + (end - begin);
    *first = '[';
    list_.text.read(begin, end - begin, first + 1);
    while (is_space(last[-1])) --last;
    if (last[-1] == ',') --last;
    if (list_.is_lines) separate_lines(first, last);
    *last = ']';
    return sink_.parse(slot, {first, last + 1});
  }

  void read_round(std::vector<Index> const& starts, Progress& progress) {
    Index const blocks = std::ssize(starts) - 1;
    std::vector<std::optional<Index>> counts(blocks);
    run_on_host("metrikos::json::parse", blocks, [&](Index block) {
      Index const end = starts[block + 1];
      if (end > list_.text.size() || end - starts[block] > longest_record) return;
      try {
        counts[block] = parse(int(block), starts[block], end);
      } catch (RecordError const&) {  // NOLINT(bugprone-empty-catch): the guess may be at fault
      }
    });

    std::vector<int> accepted;
    for (int block = 0; block < blocks; ++block) {
      if (!goes_on(progress, starts[block + 1])) continue;
      if (auto const count = counts[block]; count && progress.position == starts[block]) {
        progress.position = starts[block + 1];
        progress.records += *count;
      } else {
        read_exactly(block, starts[block + 1], progress);
      }
      if (!progress.failed) accepted.push_back(block);
    }
    sink_.accept(accepted);
  }

  /// Moves past one record and what separates it from the next. Returns the record's end.
  Index skip_record(Cursor& cursor, Progress& progress) const {
    Index const begin = cursor.position();
    bool const whole = cursor.skip_value_before(begin + longest_record + 1);
    Index const end = cursor.position();
    if (end - begin > longest_record) {
      throw RecordError{"is longer than the limit of 1 GiB; is a quote or bracket not closed?"};
    }
    if (!whole) throw RecordError{"is cut short: the file ends inside it", true};
    bool const comma = end > begin && cursor.take(',');
    bool const more = cursor.peek() != Cursor::end_of_text;
    progress.closed = list_.is_lines ? !more : cursor.take(']');
    if (progress.closed || (comma && more)) return end;
    if (list_.is_lines && end > begin &&
        list_.text.read(end, cursor.position()).find_first_of("\r\n") != std::string::npos) {
      return end;
    }
    if (!more) {
      throw RecordError{"is where the file ends, without a closing ]; it may be cut short", true};
    }
    throw RecordError{
        fmt::format("is followed by {}, and not by {}",
                    excerpt(list_.text.read(cursor.position(), cursor.position() + 64)),
                    list_.is_lines ? "a line end" : "a comma"),
        true};
  }

  void read_exactly(int slot, Index limit, Progress& progress) {
    Cursor cursor(list_.text, progress.position);
    try {
      Progress next = progress;
      Index end = 0;
      for (; goes_on(next, limit); next.position = cursor.position())
        end = skip_record(cursor, next);
      next.records += parse(slot, progress.position, end);
      progress = next;
    } catch (RecordError const& error) {
      error_ = error.cause;
      progress.failed = true;
      find_bad_record(slot, limit, progress);
    }
  }

  void find_bad_record(int slot, Index limit, Progress& progress) {
    Cursor cursor(list_.text, progress.position);
    try {
      for (Progress next = progress; !next.closed && progress.position < limit;
           ++progress.records) {
        parse(slot, progress.position, skip_record(cursor, next));
        progress.position = cursor.position();
      }
    } catch (RecordError const& error) {
      error_ = error.cause;
      if (error.is_syntax) error_ += fmt::format(" ({})", list_.text.place(progress.position));
    }
  }

  List const& list_;
  RecordSink& sink_;
  int most_blocks_;
  Index first_ = 0;
  std::string opening_;
  std::string error_;
};

/// Where each rank should begin, and then the limit of the last. A rank that finds no start in its
/// part of the file gets an empty share.
std::vector<Index> guess_shares(ListReader const& reader, Index size, Communicator const& comm) {
  auto const cut = [&](int rank) {
    return reader.first() + (size - reader.first()) / comm.size() * rank;
  };
  auto const own =
      comm.rank() == 0 ? reader.first() : reader.guess(cut(comm.rank()), cut(comm.rank() + 1));
  auto const guesses = all_gather(comm, std::array{own.value_or(no_limit)});
  std::vector<Index> starts(comm.size() + 1, no_limit);
  for (int rank = comm.size() - 1; rank >= 0; --rank) {
    starts[rank] = std::min(guesses[rank], starts[rank + 1]);
  }
  return starts;
}

}  // namespace

void throw_unwanted(std::string_view name, std::string_view token, std::string_view wanted) {
  std::string const found = token.empty()     ? "nothing"
                            : token[0] == '[' ? "a list"
                            : token[0] == '{' ? "an object"
                                              : excerpt(token);
  if (name.empty()) throw RecordError{fmt::format("is {}, and must be {}", found, wanted)};
  throw RecordError{fmt::format("has {} in its {}, where it must have {}", found, name, wanted)};
}

ListShare read_list(List const& list, Communicator const& comm, RecordSink& sink) {
  ListReader reader(list, sink);
  std::vector<Index> const starts = guess_shares(reader, list.text.size(), comm);
  Progress own{};
  for (std::optional<Index> begin = starts[comm.rank()];;) {
    together(comm, [&] {
      if (begin) own = reader.read(*begin, starts[comm.rank() + 1]);
    });
    auto const shares = all_gather(comm, std::array{own});
    ListShare share{reader.first(), 0};
    Index records = 0;
    int rank = 0;
    for (; shares[rank].begin == share.end; ++rank) {
      if (rank == comm.rank()) share.first_index = records;
      records += shares[rank].records;
      share.end = shares[rank].position;
      if (shares[rank].failed) {
        throw InputError(fmt::format("{}: {} {} {}", list.text.name(), list.noun, records,
                                     all_gather_text(comm, reader.error())[rank]));
      }
      if (!shares[rank].closed) continue;
      if (comm.rank() > rank) sink.clear();  // this rank read what follows the list
      return share;
    }
    begin = rank == comm.rank() ? std::optional(share.end) : std::nullopt;
  }
}

}  // namespace metrikos::json
