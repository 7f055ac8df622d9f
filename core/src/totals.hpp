#pragma once

#include <span>
#include <string>
#include <vector>

#include <metrikos/exact_sum.hpp>

#include "core/src/vector.hpp"

namespace metrikos {

/// How two values of a cell merge. Each law is associative and commutative, bit for bit.
enum class Law : std::uint8_t {
  count,
  sum,       // of ExactSum::word_count words
  greatest,  // of `ordered` keys; 0 stands for no value
};

/// A named array of cells that merge by one law, on the host.
struct Total {
  std::string name;
  Law law;
  Index cells;
  std::vector<std::int64_t> words{};  // none while all are zero

  Index word_count() const { return law == Law::sum ? cells * ExactSum::word_count : cells; }
  void merge_word(Index word, std::int64_t value);
  void merge(std::span<std::int64_t const> other);
  /// Gives equal values equal words, however they were reached.
  void normalise();

  /// The value of a cell. Of `greatest`, it is NaN if there is none.
  Exact operator[](Index cell) const {
    if (words.empty() && law != Law::greatest) return {};
    return law == Law::count ? words[cell] : sum_or_greatest(cell);
  }
  Exact sum_or_greatest(Index cell) const;
};

/// A word of a list of totals that is not zero. It is how totals travel and are saved.
struct TotalWord {
  std::uint64_t place;  // the index of the total, and below it that of the word
  std::int64_t value;

  static constexpr int word_bits = 40;
  std::size_t total() const { return place >> word_bits; }
  Index word() const { return Index(place & ((std::uint64_t{1} << word_bits) - 1)); }
};

/// Empties the totals into a list of their words.
std::vector<TotalWord> take_words(std::vector<Total>& totals);
void merge_words(std::vector<Total>& totals, std::span<TotalWord const> words);

/// Where a Store's copies are.
struct Copies {
  std::int64_t* words = nullptr;
  Index count = 1;
  Index stride = 0;
};

/// A Total where kernels add to it. Threads have copies of their own as far as memory allows, and
/// keep them from batch to batch, so that an update costs nothing for the cells it does not touch.
class Store {
 public:
  Store(Total shape, Memory memory);

  Law law() const { return shape_.law; }
  /// At most so many copies. Memory is taken by the first call, and touched as copies are needed.
  Copies open(Executor executor, Index wanted);
  Total read(Executor executor) const;
  /// It must be open, unless the total is empty.
  void assign(Executor executor, Total const& total);
  void clear() { used_ = 0; }

 private:
  Total shape_;
  Vector<std::int64_t> words_;
  Index stride_;
  Index used_ = 0;  // the copies that hold values
};

/// Throws an InputError if the total would take more memory than any may.
void check_size(Total const& total);

/// How many tasks can add to a Store at once with little or no contention.
Index worker_count(Executor executor);

}  // namespace metrikos
