#include "core/src/state.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "core/src/kernel.hpp"

namespace metrikos {
namespace {

enum Verdict : std::uint8_t { current_fault, first_fault, first_faulty_batch, verdict_count };

Fault decode(std::uint64_t word) {
  return {int(~word & ((1U << FaultSink::cause_bits) - 1)), Index(~word >> FaultSink::cause_bits)};
}

struct ShiftOwners {
  std::uint32_t* owners;
  std::uint32_t shift;

  KOKKOS_FUNCTION void operator()(Index row) const { owners[row] += shift; }
};

// The host does not wait for a GPU's verdict, so there a rejected batch stays, and is left out.
struct LeaveOutRejected {
  std::uint64_t const* verdicts;
  Key* keys;

  KOKKOS_FUNCTION void operator()(Index key) const {
    if (verdicts[current_fault] != 0) keys[key].kind = Key::left_out;
  }
};

struct DropRejectedRows {
  std::uint64_t const* verdicts;
  std::uint32_t* series;

  KOKKOS_FUNCTION void operator()(Index row) const {
    if (verdicts[current_fault] != 0) series[row] = no_series;
  }
};

struct Restore {
  Direction direction;
  std::int64_t const* saved;
  std::int64_t* words;

  KOKKOS_FUNCTION void operator()(Index word) const {
    if (!direction.idle()) words[word] = saved[word];
  }
};

struct CloseBatch {
  std::uint64_t* verdicts;
  Index batch;

  KOKKOS_FUNCTION void operator()(Index /*only*/) const {
    if (verdicts[first_fault] == 0) {
      verdicts[first_fault] = verdicts[current_fault];
      verdicts[first_faulty_batch] = batch;
    }
    verdicts[current_fault] = 0;
  }
};

void check_key_count(Index count) {
  constexpr Index most = std::numeric_limits<std::uint32_t>::max() - 1;
  if (count > most) throw InputError(fmt::format("a rank holds at most {} images", most));
}

}  // namespace

Table::Table(std::string name, std::vector<Column> columns, Memory memory)
    : name_(std::move(name)), columns_(std::move(columns)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) storage_.emplace_back(memory, 0);
}

std::size_t Table::row_bytes(std::size_t column) const {
  return size_of(columns_[column].type) * columns_[column].width;
}

void Table::resize(Executor executor, Index size) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    storage_[i].resize(executor, size * row_bytes(i));
  }
  size_ = size;
}

void Table::reserve(Executor executor, Index size) {
  for (std::size_t i = 0; i < columns_.size(); ++i)
    storage_[i].reserve(executor, size * row_bytes(i));
}

void Table::append(Executor executor, Table const& other) {
  Index const first = size_;
  Index const added = other.size_;
  resize(executor, first + added);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    copy_bytes(executor, storage_[i].data() + first * row_bytes(i), storage_[i].memory(),
               other.storage_[i].data(), other.storage_[i].memory(), added * row_bytes(i));
  }
}

State::State(Layout layout, Memory memory) : layout_(std::move(layout)), memory_(memory) {
  check_compiled_arithmetic();
  require_kokkos();
  auto const is_key = [](std::uint64_t word, Index place) {
    return place > 0 || std::uint32_t(word) <= Key::left_out;
  };
  tables_.emplace_back(
      "keys", std::vector<Column>{{"kind, id, content hash", DType::uint64, 3, is_key}}, memory);
  auto const add_tables = [&](std::vector<Layout::Rows> const& tables, char const* first_column) {
    for (auto [name, columns, series] : tables) {
      columns.insert(columns.begin(), {first_column, DType::uint32});
      tables_.emplace_back(name, columns, memory);
    }
  };
  add_tables(layout_.keyed_rows, "key");
  add_tables(layout_.rows, "series");
  for (Total const& total : layout_.totals) stores_.emplace_back(total, memory);
  verdicts_ = Vector<std::uint64_t>(Executor(memory), verdict_count);
  clear_verdicts();
}

State::State(State const& other, Memory memory) : State(other.layout_, memory) { merge(other); }

Executor State::settled() const {
  require_kokkos();
  if (memory_ == Memory::device) wait_for_device();
  return Executor(memory_);
}

void State::clear_verdicts() {
  zero_bytes(Executor(memory_), verdicts_.data(), verdict_count * sizeof(std::uint64_t));
  settled();
  stream_.reset();
}

std::vector<Total> State::totals() const {
  Executor const executor = settled();
  std::vector<Total> totals;
  totals.reserve(stores_.size());
  for (Store const& store : stores_) totals.push_back(store.read(executor));
  return totals;
}

void State::reset() {
  Executor const executor = settled();
  for (Table& table : tables_) table.resize(executor, 0);
  for (Store& store : stores_) store.clear();
  clear_verdicts();
  batches_ = 0;
  rejection_.reset();
  whole_checkpoint_.clear();
}

void State::note_whole_checkpoint(std::string name) {
  auto const all_keys = download(settled(), keys().data, keys().size);
  bool const counts_again =
      std::ranges::count(all_keys, Key::anonymous, &Key::kind) > 0 ||
      std::ranges::any_of(totals(), [](Total const& total) { return !total.words.empty(); });
  if (counts_again) whole_checkpoint_ = std::move(name);
}

void State::merge(State const& other) {
  std::vector<Total> const totals = other.totals();
  update(Executor(memory_), [&](Batch& batch) {
    auto const shift = std::uint32_t(keys().size);
    check_key_count(keys().size + other.keys().size);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      Table& table = tables_[i];
      Index const first = table.size();
      table.append(batch.executor(), other.tables_[i]);
      if (!is_keyed(i)) continue;
      launch("metrikos::state::shift_owners", batch.executor(), table.size() - first,
             ShiftOwners{table.column<std::uint32_t>(0) + first, shift}, 1 << 14);
    }
    batch.add(totals);
  });
  if (whole_checkpoint_.empty()) whole_checkpoint_ = other.whole_checkpoint_;
  if (other.memory_ == Memory::device && !rejection_) {
    rejection_ = other.rejection_on_device();
    rejection_thrown_ = false;
  }
}

Index State::Batch::add_keys(Index count) {
  check_key_count(state_.keys().size + count);
  return extend(0, count);
}

Index State::Batch::extend(std::size_t table, Index count) {
  Table& rows = state_.tables_[table];
  Index const first = rows.size();
  rows.resize(executor_, first + count);
  return first;
}

Copies State::Batch::total(std::size_t index, Index tasks) {
  Store& store = state_.stores_[index];
  Copies const copies = store.open(executor_, tasks);
  Index const size = copies.count * copies.stride;
  if (store.law() != Law::greatest || size == 0) return copies;
  // A maximum cannot be run backward.
  auto* const saved = staging().scratch<std::int64_t>(size);
  copy_bytes(executor_, saved, state_.memory_, copies.words, state_.memory_, size * sizeof *saved);
  state_.undo_steps_.emplace_back([=, executor = executor_](Direction direction) {
    launch("metrikos::state::restore", executor, size, Restore{direction, saved, copies.words},
           1 << 14);
  });
  return copies;
}

void State::Batch::fold(std::function<void(Direction)> kernels) {
  // What could not be launched must not be undone, and what was must find room in the list.
  state_.undo_steps_.reserve(state_.undo_steps_.size() + 1);
  kernels({});
  state_.undo_steps_.push_back(std::move(kernels));
}

void State::Batch::add(std::vector<Total> const& totals) {
  std::vector<Total> merged = state_.totals();
  for (std::size_t i = 0; i < totals.size(); ++i) {
    merged[i].merge(totals[i].words);
    if (!merged[i].words.empty()) state_.stores_[i].open(executor_, 1);
  }
  for (std::size_t i = 0; i < totals.size(); ++i) state_.stores_[i].assign(executor_, merged[i]);
}

std::optional<Fault> State::Batch::fault() const {
  if (!executor_.on_host() || state_.verdicts_[current_fault] == 0) return std::nullopt;
  return decode(state_.verdicts_[current_fault]);
}

void State::update(Executor source, std::function<void(Batch&)> const& fold) {
  require_kokkos();
  DefaultFloatingPoint const mode;
  Executor const executor = source.memory() == memory_ ? source : Executor(memory_);
  if (stream_ && stream_ != executor.stream()) wait_for_device();
  stream_ = executor.stream();
  staging_.restart(executor, source);

  undo_steps_.clear();
  sizes_before_.clear();
  for (Table const& table : tables_) sizes_before_.push_back(table.size());
  try {
    Batch batch(*this, executor);
    fold(batch);
    commit(batch);
  } catch (std::exception const& error) {
    undo({.sign = -1});
    for (std::size_t i = 0; i < tables_.size(); ++i) tables_[i].resize(executor, sizes_before_[i]);
    zero_bytes(executor, verdicts_.data() + current_fault, sizeof(std::uint64_t));
    if (!rejection_) {
      rejection_ = fmt::format("batch {} was rejected: {}", batches_, error.what());
      rejection_thrown_ = true;
    }
    ++batches_;
    throw;
  }
  ++batches_;
}

void State::undo(Direction direction) {
  for (; !undo_steps_.empty(); undo_steps_.pop_back()) undo_steps_.back()(direction);
}

void State::commit(Batch const& batch) {
  if (auto const fault = batch.fault()) throw InputError(layout_.describe(*fault));
  Executor const executor = batch.executor();
  if (executor.on_host()) return;
  undo({.sign = -1, .fault = verdicts_.data() + current_fault});
  launch("metrikos::state::leave_out_rejected", executor, keys().size - sizes_before_[0],
         LeaveOutRejected{verdicts_.data(), keys().data + sizes_before_[0]});
  for (std::size_t i = first_plain_table(); i < tables_.size(); ++i) {
    launch(
        "metrikos::state::drop_rejected_rows", executor, tables_[i].size() - sizes_before_[i],
        DropRejectedRows{verdicts_.data(), tables_[i].column<std::uint32_t>(0) + sizes_before_[i]});
  }
  launch("metrikos::state::close_batch", executor, 1, CloseBatch{verdicts_.data(), batches_});
}

std::optional<std::string> State::rejection_on_device() const {
  auto const verdicts = download(settled(), verdicts_.data(), verdict_count);
  if (verdicts[first_fault] == 0) return std::nullopt;
  return fmt::format("batch {} was rejected: {}", verdicts[first_faulty_batch],
                     layout_.describe(decode(verdicts[first_fault])));
}

std::optional<std::string> State::take_rejection(bool other_ranks_listen) {
  if (auto found = rejection_on_device()) {
    clear_verdicts();
    rejection_ = std::move(found);
    rejection_thrown_ = false;
  }
  if (other_ranks_listen) return std::exchange(rejection_, std::nullopt);
  return std::exchange(rejection_thrown_, true) ? std::nullopt : rejection_;
}

}  // namespace metrikos
