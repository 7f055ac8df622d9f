#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <metrikos/array.hpp>

#include "core/src/staging.hpp"
#include "core/src/totals.hpp"
#include "core/src/vector.hpp"

namespace metrikos {

struct Column {
  std::string name;
  DType type;
  Index width = 1;
  /// For values that kernels index by, which a loaded file must be checked for. It gets the bits of
  /// one, and its place in its row.
  bool (*allows)(std::uint64_t value, Index place) = nullptr;
};

/// Rows of named columns. Merging two tables concatenates them.
class Table {
 public:
  Table(std::string name, std::vector<Column> columns, Memory memory);

  std::string const& name() const { return name_; }
  std::vector<Column> const& columns() const { return columns_; }
  std::size_t row_bytes(std::size_t column) const;
  Index size() const { return size_; }
  /// Keeps the first rows; new ones are uninitialised.
  void resize(Executor executor, Index size);
  void append(Executor executor, Table const& other);
  void reserve(Executor executor, Index size);

  template <class T>
  T* column(std::size_t index) const {
    return reinterpret_cast<T*>(storage_[index].data());
  }

 private:
  std::string name_;
  std::vector<Column> columns_;
  std::vector<Buffer> storage_;
  Index size_ = 0;
};

/// What a keyed row belongs to, such as an image. Of the keys with one id, only one counts.
struct Key {
  enum Kind : std::uint32_t { identified, anonymous, left_out };

  Kind kind;
  /// Of what every true repeat of it shares. It is 0 where unknown, as in checkpoints of format 1.
  std::uint32_t truth_hash;
  std::int64_t id;
  std::uint64_t content_hash;
};

/// The first bad value that a batch's kernels find, as a cause and a position.
struct Fault {
  int cause;
  Index position;
};

/// How kernels report a Fault. The lowest position wins, whichever thread finds it first.
struct FaultSink {
  std::uint64_t* word;  // zero while there is none

  static constexpr int cause_bits = 8;
  METRIKOS_INLINE static std::uint64_t encode(int cause, Index position) {
    return ~(std::uint64_t(position) << cause_bits | std::uint64_t(cause));
  }
};

/// How a kernel that adds to totals runs: forward, or backward to take a rejected batch out again.
struct Direction {
  int sign = 1;
  std::uint64_t const* fault = nullptr;  // if set, the kernel runs only where this is not zero

  METRIKOS_INLINE bool idle() const { return fault != nullptr && *fault == 0; }
};

/// The series of a row that does not count.
inline constexpr std::uint32_t no_series = ~std::uint32_t{0};

/// The parts that a statistic keeps.
struct Layout {
  struct Rows {
    std::string name;
    std::vector<Column> columns;
    Index series = 1;  // how many there may be
  };

  /// The statistic and its options. Only states with one signature merge or reduce.
  std::string signature;
  /// Each of these tables gets a first column, of type uint32, with the index of the row's key.
  std::vector<Rows> keyed_rows;
  std::function<std::string(Fault)> describe;
  std::vector<Total> totals{};
  /// Each of these tables gets a first column, of type uint32, with the row's series.
  std::vector<Rows> rows{};
  /// Other signatures whose checkpoints hold the same state, and so load too.
  std::vector<std::string> equivalents{};
};

/// All that a metric remembers. Reset, merge and the atomicity of batches are written here, once.
class State {
 public:
  State(Layout layout, Memory memory);
  State(State const& other) : State(other, other.memory_) {}
  State(State const& other, Memory memory);
  State& operator=(State const&) = delete;

  std::string const& signature() const { return layout_.signature; }
  Memory memory() const { return memory_; }
  Layout const& layout() const { return layout_; }
  Span<Key> keys() const { return {tables_[0].column<Key>(0), tables_[0].size()}; }
  Table const& keyed_rows(std::size_t index) const { return tables_[1 + index]; }
  Table const& rows(std::size_t index) const { return tables_[first_plain_table() + index]; }
  /// The keys, then the keyed rows, then the other rows.
  std::vector<Table> const& tables() const { return tables_; }
  Index series_of(std::size_t table) const {
    return layout_.rows[table - first_plain_table()].series;
  }
  bool is_keyed(std::size_t table) const { return table > 0 && table < first_plain_table(); }
  /// Waits for all updates.
  std::vector<Total> totals() const;

  void reserve_keyed_rows(std::size_t table, Index size) {
    tables_[1 + table].reserve(settled(), size);
  }
  void reset();
  /// `other` has the same tables and totals.
  void merge(State const& other);

  /// Waits for all updates, and gives the executor on which to read the state.
  Executor settled() const;

  /// Names a checkpoint of which this rank has loaded all, if a second copy would count again.
  std::string const& whole_checkpoint() const { return whole_checkpoint_; }
  void note_whole_checkpoint(std::string name);

  /// A rejected batch that the given audience has not heard of; each hears of it once. On the host
  /// `update` has thrown already, so only the other ranks remain to be told.
  std::optional<std::string> take_rejection(bool other_ranks_listen);

  /// One batch on its way into the state. Unless it is committed, it adds nothing.
  class Batch {
   public:
    Executor executor() const { return executor_; }
    Staging& staging() const { return state_.staging_; }
    FaultSink faults() const { return {state_.verdicts_.data()}; }
    /// These make room, and return the index of the first new key or row.
    Index add_keys(Index count);
    Index add_keyed_rows(std::size_t table, Index count) { return extend(1 + table, count); }
    Index add_rows(std::size_t table, Index count) {
      return extend(state_.first_plain_table() + table, count);
    }
    /// The same for any of `tables()`.
    Index extend(std::size_t table, Index count);

    /// For so many tasks. Kernels may write there only through `fold`.
    Copies total(std::size_t index, Index tasks);
    /// Runs `kernels` forward now, and backward if the batch is rejected. Integers make that exact,
    /// so a good batch needs neither a pass of checks nor a second set of totals.
    void fold(std::function<void(Direction)> kernels);
    /// Adds totals that cannot be at fault. Nothing that can may follow.
    void add(std::vector<Total> const& totals);
    /// What the kernels have reported so far. On a GPU that is not known.
    std::optional<Fault> fault() const;

   private:
    friend State;
    Batch(State& state, Executor executor) : state_(state), executor_(executor) {}

    State& state_;
    Executor executor_;
  };

  /// Runs `fold`, whose kernels add one batch, and commits it if they report no fault.
  void update(Executor source, std::function<void(Batch&)> const& fold);

 private:
  std::size_t first_plain_table() const { return 1 + layout_.keyed_rows.size(); }
  void clear_verdicts();
  void commit(Batch const& batch);
  void undo(Direction direction);
  std::optional<std::string> rejection_on_device() const;

  Layout layout_;
  Memory memory_;
  std::vector<Table> tables_;
  std::vector<Store> stores_;

  Staging staging_;
  std::vector<Index> sizes_before_;
  std::vector<std::function<void(Direction)>> undo_steps_;
  std::optional<void const*> stream_;  // of the latest update, unless all work has ended
  Vector<std::uint64_t> verdicts_;     // the current batch's fault, the first fault, and its batch
  Index batches_ = 0;
  std::optional<std::string> rejection_;
  bool rejection_thrown_ = false;
  std::string whole_checkpoint_;
};

}  // namespace metrikos
