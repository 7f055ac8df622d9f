#include "comm/src/collectives.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <metrikos/error.hpp>

namespace metrikos {
namespace {

template <class Range>
std::vector<KeyedCount> combined(Range const& counts) {
  std::ranges::sort(counts.span(), {}, &KeyedCount::key);
  std::vector<KeyedCount> totals;
  for (KeyedCount const& entry : counts) {
    if (totals.empty() || totals.back().key != entry.key) totals.push_back({entry.key, 0});
    totals.back().count += entry.count;
  }
  return totals;
}

}  // namespace

std::vector<std::string> all_gather_text(Communicator const& comm, std::string_view text) {
  auto const all = all_gather(comm, text);
  std::vector<std::string> texts;
  texts.reserve(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    texts.emplace_back(all.from(rank).begin(), all.from(rank).end());
  }
  return texts;
}

std::vector<KeyedCount> sum_by_key(Communicator const& comm,
                                   std::vector<KeyedCount> const& counts) {
  std::vector<std::vector<KeyedCount>> for_owner(comm.size());
  for (KeyedCount const& entry : counts) {
    for_owner[scramble(entry.key) % for_owner.size()].push_back(entry);
  }
  return combined(all_gather(comm, combined(deal(comm, for_owner).values)).values);
}

void agree(Communicator const& comm, std::string const& purpose,
           std::optional<std::string> const& error, std::string const& whole_checkpoint) {
  auto const answers =
      all_gather_text(comm, purpose + '\0' + whole_checkpoint + '\0' + error.value_or(""));
  auto const purpose_of = [&](int rank) { return std::string_view(answers[rank].c_str()); };
  for (int rank = 1; rank < comm.size(); ++rank) {
    if (purpose_of(rank) == purpose_of(0)) continue;
    throw InputError(fmt::format(
        "the ranks disagree: rank 0 called {}, and rank {} called {}. Give every rank the same "
        "metrics and options, and compute them in the same order",
        purpose_of(0), rank, purpose_of(rank)));
  }
  std::map<std::string_view, int> holders;
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::string_view const checkpoint = answers[rank].c_str() + purpose.size() + 1;
    if (!checkpoint.empty() && !holders.emplace(checkpoint, rank).second) {
      throw InputError(fmt::format(
          "rank {} and rank {} each loaded all of {}, so its samples would count twice. Load it "
          "once the ranks have met, with the communicator that will compute",
          holders[checkpoint], rank, checkpoint));
    }
    std::string const message = answers[rank].substr(purpose.size() + checkpoint.size() + 2);
    if (message.empty()) continue;
    throw InputError(comm.size() == 1 ? message : fmt::format("on rank {}, {}", rank, message));
  }
}

void together(Communicator const& comm, std::function<void()> const& work) {
  std::string error;
  in_step(comm, [&] {
    try {
      work();
    } catch (InputError const& failure) {
      error = failure.what();
    }
  });
  for (std::string const& message : all_gather_text(comm, error)) {
    if (!message.empty()) throw InputError(message);
  }
}

}  // namespace metrikos
