#include "metrics/src/streaming/statistic.hpp"

#include <algorithm>

#include "comm/src/reduce_totals.hpp"

namespace metrikos::streaming {

void Finish::add_sums(std::function<void(Copies)> const& kernels) const {
  Store store(state.layout().totals[slot.first_total + sums], executor.memory());
  kernels(store.open(executor, worker_count(executor)));
  reduced.totals[sums].merge(reduce_totals(comm, {store.read(executor)})[0].words);
}

double Group::weight(Index cell) const {
  if (!reduced.totals[weighed].words.empty()) return double(tally(cell));
  auto const& words = reduced.totals[counts].words;
  return words.empty() ? 0 : double(words[index * cells.tallies + cell]);
}

Values Group::weights(Index first, Index count) const {
  Values values{{}, {count}};
  auto const& words = reduced.totals[counts].words;
  if (reduced.totals[weighed].words.empty() && !words.empty()) {
    auto const own = words.begin() + index * cells.tallies + first;
    values.data.assign(own, own + count);
  } else {
    for (Index i = 0; i < count; ++i) values.data.push_back(weight(first + i));
  }
  return values;
}

std::vector<Index> Group::occupied() const {
  std::vector<Index> found;
  auto const& words = reduced.totals[counts].words;
  bool const only_counts = reduced.totals[weighed].words.empty() && !words.empty();
  std::int64_t const* const own = only_counts ? words.data() + index * cells.tallies : nullptr;
  for (Index cell = 0, end = cells.tallies; cell < end; ++cell) {
    if (only_counts) cell = std::find_if(own + cell, own + end, std::identity{}) - own;
    if (cell < end && (only_counts || tally(cell).sign() != 0)) found.push_back(cell);
  }
  return found;
}

}  // namespace metrikos::streaming
