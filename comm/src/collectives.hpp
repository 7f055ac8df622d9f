#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <metrikos/communicator.hpp>

#include "core/src/vector.hpp"

namespace metrikos {

// Every rank of the communicator calls these, in the same order, whatever data it holds.

/// The same group, whose messages name another activity and way out. Both texts must outlive it.
Communicator described(Communicator group, std::string_view activity, std::string_view advice);

template <class T>
struct Received {
  Vector<T> values;           // in rank order
  std::vector<Index> starts;  // one more than there are ranks

  explicit Received(Parcels parcels) : starts{0} {
    for (int rank = 0; rank < parcels.size(); ++rank) {
      starts.push_back(starts.back() + Index(parcels[rank].size() / sizeof(T)));
    }
    values = Vector<T>(std::move(parcels).release());
  }

  std::span<T> from(int rank) const {
    return {values.data() + starts[rank], values.data() + starts[rank + 1]};
  }
  T& operator[](Index i) const { return values[i]; }
};

/// Sends the host values from `starts[r]` to `starts[r + 1]` to each rank r.
template <class T>
Received<T> deal(Communicator const& comm, Vector<T> values, std::vector<Index> const& starts) {
  std::vector<std::size_t> sizes(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    sizes[rank] = (starts[rank + 1] - starts[rank]) * sizeof(T);
  }
  return Received<T>(comm.exchange({std::move(values).release(), std::move(sizes)}));
}

template <class T>
Received<T> deal(Communicator const& comm, std::vector<std::vector<T>> const& for_rank) {
  std::vector<std::size_t> sizes;
  sizes.reserve(for_rank.size());
  for (auto const& values : for_rank) sizes.push_back(values.size() * sizeof(T));
  Parcels parcels(std::move(sizes));
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::ranges::copy(std::as_bytes(std::span(for_rank[rank])), parcels[rank].begin());
  }
  return Received<T>(comm.exchange(std::move(parcels)));
}

template <class T>
Received<T> all_gather(Communicator const& comm, Vector<T>&& values) {
  return Received<T>(comm.exchange(Parcels::to_all(std::move(values).release(), comm.size())));
}

template <class Range, class T = std::ranges::range_value_t<Range>>
Received<T> all_gather(Communicator const& comm, Range const& values) {
  return all_gather(comm, Vector<T>(Executor::host(), values));
}

std::vector<std::string> all_gather_text(Communicator const& comm, std::string_view text);

struct KeyedCount {
  std::uint64_t key;
  Index count;
};

/// The total of each key over all ranks, in key order. No rank receives every rank's list.
std::vector<KeyedCount> sum_by_key(Communicator const& comm, std::vector<KeyedCount> const& counts);

/// The roll call before data moves. If the ranks are about different things, or one has an error,
/// all throw the same InputError, and the communicator stays usable. So they do if two hold
/// the same `whole_checkpoint`, which names one that a rank has loaded by itself.
void agree(Communicator const& comm, std::string const& purpose,
           std::optional<std::string> const& error, std::string const& whole_checkpoint = {});

/// Runs local work whose InputError on any rank is thrown on all; the lowest rank's wins.
void together(Communicator const& comm, std::function<void()> const& work);

/// Runs a series of exchanges. If this rank fails midway, the others are released.
template <class Work>
auto in_step(Communicator const& comm, Work const& work) {
  try {
    return work();
  } catch (std::exception const& error) {
    comm.abandon(error.what());
    throw;
  }
}

}  // namespace metrikos
