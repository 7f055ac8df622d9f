#include "core/src/totals.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <metrikos/build_info.hpp>
#include <metrikos/error.hpp>

namespace metrikos {

void Total::merge_word(Index word, std::int64_t value) {
  if (value == 0) return;
  if (words.empty()) words.resize(word_count());
  if (law == Law::sum) {
    auto const digit = int(word % ExactSum::word_count);
    ExactSum::AddTo{words.data() + word - digit}(digit, value);
  } else if (law == Law::greatest) {
    words[word] = std::int64_t(std::max(std::uint64_t(words[word]), std::uint64_t(value)));
  } else if (__builtin_add_overflow(words[word], value, &words[word])) {
    throw InputError(fmt::format("{} would pass 2^63", name));
  }
}

void Total::merge(std::span<std::int64_t const> other) {
  if (words.empty()) return words.assign(other.begin(), other.end());
  for (Index word = 0; word < std::ssize(other); ++word) merge_word(word, other[word]);
}

void Total::normalise() {
  for (Index first = 0; law == Law::sum && first < std::ssize(words);
       first += ExactSum::word_count) {
    balance({words.data() + first, ExactSum::digit_count});
  }
  if (std::ranges::all_of(words, [](std::int64_t word) { return word == 0; })) words.clear();
}

Exact Total::sum_or_greatest(Index cell) const {
  if (law == Law::sum) return ExactSum::value_of(&words[cell * ExactSum::word_count]);
  bool const none = words.empty() || words[cell] == 0;
  return none ? std::numeric_limits<double>::quiet_NaN() : from_ordered(words[cell]);
}

std::vector<TotalWord> take_words(std::vector<Total>& totals) {
  std::vector<TotalWord> taken;
  for (std::size_t total = 0; total < totals.size(); ++total) {
    auto const words = std::exchange(totals[total].words, {});
    for (std::size_t word = 0; word < words.size(); ++word) {
      if (words[word] != 0) taken.push_back({total << TotalWord::word_bits | word, words[word]});
    }
  }
  return taken;
}

void merge_words(std::vector<Total>& totals, std::span<TotalWord const> words) {
  for (TotalWord const& word : words) totals[word.total()].merge_word(word.word(), word.value);
  for (Total& total : totals) total.normalise();
}

void check_size(Total const& total) {
  constexpr double gibibyte = 1 << 30;
  constexpr double limit = 2;
  double const size = double(total.word_count()) * sizeof(std::int64_t) / gibibyte;
  if (size <= limit) return;
  throw InputError(
      fmt::format("{} would take {:.1f} GiB, and the limit is {}. Ask for fewer classes, bins or "
                  "kept elements",
                  total.name, size, limit));
}

Index worker_count(Executor executor) {
  return executor.on_host() ? host_threads() : task_count(executor);
}

// The gap keeps copies out of each other's cache lines.
Store::Store(Total shape, Memory memory)
    : shape_(std::move(shape)), words_(Executor(memory), 0), stride_(shape_.word_count() + 16) {}

Copies Store::open(Executor executor, Index wanted) {
  if (shape_.cells == 0) return {};
  if (words_.empty()) {
    check_size(shape_);
    constexpr Index most_copies = 256;
    Index const budget = Index{1} << (executor.on_host() ? 25 : 21);
    Index const most = std::min(most_copies, worker_count(executor));
    words_.resize(executor, std::clamp<Index>(budget / stride_, 1, most) * stride_);
  }
  Index const count = wanted <= 1 ? 1 : std::min(wanted, words_.size() / stride_);
  if (count > used_) {
    zero_bytes(executor, words_.data() + used_ * stride_,
               (count - used_) * stride_ * sizeof(std::int64_t));
    used_ = count;
  }
  return {words_.data(), count, stride_};
}

Total Store::read(Executor executor) const {
  Total total = shape_;
  std::vector<std::int64_t> downloaded;
  if (!executor.on_host()) downloaded = download(executor, words_.data(), used_ * stride_);
  std::int64_t const* words = executor.on_host() ? words_.data() : downloaded.data();
  for (Index copy = 0; copy < used_; ++copy) {
    total.merge({words + copy * stride_, std::size_t(shape_.word_count())});
  }
  total.normalise();
  return total;
}

void Store::assign(Executor executor, Total const& total) {
  used_ = Index(!total.words.empty());
  copy_bytes(executor, words_.data(), words_.memory(), total.words.data(), Memory::host,
             total.words.size() * sizeof(std::int64_t));
}

}  // namespace metrikos
