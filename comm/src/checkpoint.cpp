#include "comm/src/checkpoint.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "comm/src/reduce_totals.hpp"
#include "core/src/block_file.hpp"

// docs/checkpoints.md describes the blocks.

namespace metrikos {
namespace {

constexpr Index word_bytes = sizeof(std::uint64_t);

void append(Block& block, void const* bytes, Index size) {
  std::size_t const first = block.size();
  block.resize(first + divide_up(size, word_bytes));
  if (size > 0) std::memcpy(block.data() + first, bytes, size);
}

Block text_block(std::string const& text) {
  Block block;
  append(block, text.c_str(), std::ssize(text) + 1);
  return block;
}

std::string text_in(Block block) {
  block.push_back(0);
  return reinterpret_cast<char const*>(block.data());
}

std::string schema_of(State const& state) {
  constexpr std::array laws{"count", "sum", "greatest"};
  std::string schema;
  for (Total const& total : state.layout().totals) {
    schema += fmt::format("{}[{}]\n", laws.at(int(total.law)), total.cells);
  }
  for (Table const& table : state.tables()) {
    for (Column const& column : table.columns()) {
      schema += fmt::format("{}.{}: {}[{}]\n", table.name(), column.name, name_of(column.type),
                            column.width);
    }
  }
  return schema;
}

std::span<std::uint32_t const> owners_of(Table const& table) {
  return {table.column<std::uint32_t>(0), std::size_t(table.size())};
}

/// A piece is a run of each table that can be loaded on any rank: keyed rows stay with their keys.
Index piece_count(State const& state) {
  constexpr Index piece_bytes = Index{1} << 20;
  Index bytes = 0;
  for (std::size_t i = 0; i < state.tables().size(); ++i) {
    Table const& table = state.tables()[i];
    if (state.is_keyed(i) && !std::ranges::is_sorted(owners_of(table))) return 1;
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      bytes += table.size() * Index(table.row_bytes(column));
    }
  }
  return divide_up(bytes, piece_bytes);
}

Index first_row(State const& state, std::size_t table, Index piece, Index pieces) {
  Index const size = state.tables()[table].size();
  if (piece == 0 || piece == pieces) return piece == 0 ? 0 : size;
  if (!state.is_keyed(table)) return size / pieces * piece + std::min(piece, size % pieces);
  auto const owners = owners_of(state.tables()[table]);
  return std::ranges::lower_bound(owners, first_row(state, 0, piece, pieces)) - owners.begin();
}

void shift_owners(std::uint64_t* words, Index rows, Index shift) {
  auto* const bytes = reinterpret_cast<std::byte*>(words);
  for (Index row = 0; row < rows; ++row) {
    std::uint32_t owner = 0;
    std::memcpy(&owner, bytes + row * sizeof owner, sizeof owner);
    owner += std::uint32_t(shift);
    std::memcpy(bytes + row * sizeof owner, &owner, sizeof owner);
  }
}

Block piece_of(State const& state, Index piece, Index pieces) {
  Block block;
  for (std::size_t i = 0; i < state.tables().size(); ++i) {
    Table const& table = state.tables()[i];
    Index const first = first_row(state, i, piece, pieces);
    Index const rows = first_row(state, i, piece + 1, pieces) - first;
    block.push_back(rows);
    std::size_t const owners = block.size();
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      auto const width = Index(table.row_bytes(column));
      append(block, table.column<std::byte>(column) + first * width, rows * width);
    }
    if (state.is_keyed(i)) {
      shift_owners(block.data() + owners, rows, -first_row(state, 0, piece, pieces));
    }
  }
  return block;
}

/// A checksum tells of accidents, but anyone can write a file with the right ones.
template <class Allows>
void check_values(Table const& table, std::size_t column, std::uint64_t const* words, Index rows,
                  Allows const& allows, std::string const& path) {
  Column const& kind = table.columns()[column];
  std::size_t const size = size_of(kind.type);
  for (Index i = 0; i < rows * kind.width; ++i) {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<char const*>(words) + i * size, size);
    if (allows(value, i % kind.width)) continue;
    refuse_damaged(path,
                   fmt::format("the {} of its {} cannot be {}", kind.name, table.name(), value));
  }
}

void add_piece(State& state, std::span<std::uint64_t> words, std::string const& path) {
  auto const take = [&](std::uint64_t count) {
    if (count > words.size()) refuse_damaged(path, "a table is cut short");
    return std::exchange(words, words.subspan(count)).data();
  };
  state.update(Executor(state.memory()), [&](State::Batch& batch) {
    Index const first_key = state.keys().size;
    for (std::size_t i = 0; i < state.tables().size(); ++i) {
      Table const& table = state.tables()[i];
      auto const rows = Index(std::min<std::uint64_t>(*take(1), words.size_bytes() + 1));
      Index const first = i == 0 ? batch.add_keys(rows) : batch.extend(i, rows);
      for (std::size_t column = 0; column < table.columns().size(); ++column) {
        auto const width = Index(table.row_bytes(column));
        std::uint64_t* const values = take(divide_up(rows * width, word_bytes));
        auto const has_owner = [&](std::uint64_t owner, Index /*place*/) {
          return state.is_keyed(i) ? Index(owner) < state.keys().size - first_key
                                   : Index(owner) < state.series_of(i) || owner == no_series;
        };
        if (i > 0 && column == 0) check_values(table, column, values, rows, has_owner, path);
        if (auto const allows = table.columns()[column].allows) {
          check_values(table, column, values, rows, allows, path);
        }
        if (column == 0 && state.is_keyed(i)) shift_owners(values, rows, first_key);
        copy_bytes(batch.executor(), table.column<std::byte>(column) + first * width,
                   state.memory(), values, Memory::host, rows * width);
      }
    }
  });
}

void add_totals(State& state, Block const& block, std::string const& path) {
  std::vector<Total> totals = state.layout().totals;
  std::vector<TotalWord> words;
  for (std::size_t i = 0; i + 1 < block.size(); i += 2) {
    TotalWord const word{block[i], std::int64_t(block[i + 1])};
    if (word.total() >= totals.size() || word.word() >= totals[word.total()].word_count() ||
        (!words.empty() && word.place <= words.back().place)) {
      refuse_damaged(path, "a total is out of place");
    }
    Law const law = totals[word.total()].law;
    if ((law == Law::count && word.value < 0) ||
        (law == Law::sum && ExactSum::must_carry(0, word.value))) {
      refuse_damaged(path, "a total is out of range");
    }
    words.push_back(word);
  }
  merge_words(totals, words);
  state.update(Executor(state.memory()), [&](State::Batch& batch) { batch.add(totals); });
}

void check_contents(BlockReader& file, State const& state, std::string const& path) {
  std::string const saved = text_in(file.read());
  if (saved != state.signature() && std::ranges::count(state.layout().equivalents, saved) == 0) {
    throw InputError(
        fmt::format("{}: the checkpoint is of {}, not of {}", path, saved, state.signature()));
  }
  if (text_in(file.read()) != schema_of(state)) {
    throw InputError(
        fmt::format("{}: the checkpoint has other parts than this Metrikos keeps of {}", path,
                    state.signature()));
  }
}

}  // namespace

void save_checkpoint(Communicator const& comm, State const& state, std::string const& path,
                     std::string* image) {
  std::optional<State> copy;
  std::vector<Total> totals;
  Index own_pieces = 0;
  together(comm, [&] {
    if (state.memory() != Memory::host) copy.emplace(state, Memory::host);
    totals = state.totals();
    own_pieces = piece_count(copy ? *copy : state);
  });
  totals = in_step(comm, [&] { return reduce_totals(comm, std::move(totals)); });
  Index pieces = 0;
  Index rounds = 0;
  for (auto const counts = all_gather(comm, std::array{own_pieces});
       Index const count : counts.values) {
    pieces += count;
    rounds = std::max(rounds, count);
  }

  std::optional<BlockWriter> file;
  auto const write = [&](auto const& step) {
    together(comm, [&] {
      if (comm.rank() == 0) step();
    });
  };
  write([&] {
    std::vector<TotalWord> const words = take_words(totals);
    Block block;
    append(block, words.data(), Index(words.size() * sizeof(TotalWord)));
    file.emplace(path, image);
    file->write(text_block(state.signature()));
    file->write(text_block(schema_of(state)));
    file->write(block);
    file->write(Block{std::uint64_t(pieces)});
  });
  for (Index round = 0; round < rounds; ++round) {
    auto const received = in_step(comm, [&] {
      std::vector<Block> for_rank(comm.size());
      if (round < own_pieces) for_rank[0] = piece_of(copy ? *copy : state, round, own_pieces);
      return deal(comm, for_rank);
    });
    write([&] {
      for (int rank = 0; rank < comm.size(); ++rank) {
        if (!received.from(rank).empty()) file->write(received.from(rank));
      }
    });
  }
  write([&] { file->commit(); });
}

void load_checkpoint(Communicator const& comm, State& state, std::string const& path,
                     std::optional<std::string_view> image) {
  std::optional<BlockReader> file;
  Index pieces = 0;
  together(comm, [&] {
    if (comm.rank() != 0) return;
    check_contents(file.emplace(path, image), state, path);
    add_totals(state, file->read(), path);
    Block const count = file->read();
    if (count.size() != 1) refuse_damaged(path, "the number of pieces is missing");
    pieces = Index(count[0]);
  });
  for (pieces = all_gather(comm, std::array{pieces})[0]; pieces > 0; pieces -= comm.size()) {
    std::vector<Block> for_rank(comm.size());
    together(comm, [&] {
      for (int rank = 0; file && rank < std::min<Index>(pieces, comm.size()); ++rank) {
        for_rank[rank] = file->read();
      }
    });
    auto const received = in_step(comm, [&] { return deal(comm, for_rank); });
    together(comm, [&] {
      if (!received.from(0).empty()) add_piece(state, received.from(0), path);
    });
  }
  together(comm, [&] {
    if (file) file->expect_end();
  });
}

}  // namespace metrikos
