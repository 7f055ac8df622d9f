#include "metrics/src/streaming/statistic.hpp"

#include <algorithm>

#include "comm/src/reduce_totals.hpp"

namespace metrikos::streaming {
namespace {

/// The group's tallies, if there are some and no batch had weights; else null.
std::int64_t const* plain_counts(Group const& group) {
  auto const& words = group.reduced.totals[counts].words;
  if (words.empty() || !group.reduced.totals[weighed].words.empty()) return nullptr;
  return words.data() + group.index * group.cells.tallies;
}

}  // namespace

void Finish::add_sums(std::function<void(Copies)> const& kernels) const {
  Store store(state.layout().totals[slot.first_total + sums], executor.memory());
  kernels(store.open(executor, worker_count(executor)));
  reduced.totals[sums].merge(reduce_totals(comm, {store.read(executor)})[0].words);
}

double Group::weight(Index cell) const {
  std::int64_t const* const own = plain_counts(*this);
  return own != nullptr ? double(own[cell]) : double(tally(cell));
}

Values Group::weights(Index first, Index count) const {
  Values values{{}, {count}};
  if (std::int64_t const* const own = plain_counts(*this)) {
    values.data.assign(own + first, own + first + count);
  } else {
    for (Index i = 0; i < count; ++i) values.data.push_back(weight(first + i));
  }
  return values;
}

std::vector<Index> Group::occupied() const {
  std::vector<Index> found;
  std::int64_t const* const own = plain_counts(*this);
  for (Index cell = 0, end = cells.tallies; cell < end; ++cell) {
    if (own != nullptr) cell = std::find_if(own + cell, own + end, std::identity{}) - own;
    if (cell < end && (own != nullptr || tally(cell).sign() != 0)) found.push_back(cell);
  }
  return found;
}

}  // namespace metrikos::streaming
