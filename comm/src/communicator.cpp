#include <algorithm>
#include <array>

#include <fmt/ranges.h>
#include <unistd.h>

#include <metrikos/communicator.hpp>
#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"
#include "comm/src/launch.hpp"
#include "comm/src/waiting.hpp"
#include "comm/src/world.hpp"

namespace metrikos {
namespace {

constexpr std::string_view way_out =
    "To evaluate on this rank alone, pass Communicator::none() or set "
    "METRIKOS_DISABLE_DISTRIBUTED_METRICS=1.";

class Alone final : public Transport {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  Parcels exchange(Parcels outgoing, Deadline& /*deadline*/) override { return outgoing; }
  std::shared_ptr<Transport> subgroup(std::vector<int> const& /*members*/) override {
    return std::make_shared<Alone>();
  }
};

thread_local std::optional<Communicator> scoped_default;

}  // namespace

struct Communicator::Group {
  std::shared_ptr<Transport> transport;
  std::optional<std::string> failure{};
  std::uint64_t bytes_sent = 0;
  pid_t process = getpid();
};

Communicator::Communicator(std::shared_ptr<Transport> transport)
    : group_(std::make_shared<Group>(Group{std::move(transport)})), advice_(way_out) {
  if (!group_->transport) throw InputError("a Communicator needs a transport");
}

Communicator Communicator::none() { return Communicator(std::make_shared<Alone>()); }

Communicator Communicator::world() {
  if (auto world = initialised_world()) return *world;
  return host_mpi_size() > 1 ? host_mpi_world() : sole_process();
}

bool distribution_disabled() {
  constexpr char const* name = "METRIKOS_DISABLE_DISTRIBUTED_METRICS";
  std::string const value = environment(name).value_or("0");
  if (value == "0" || value == "1") return value == "1";
  throw InputError(fmt::format("{} is \"{}\", and must be 1 or 0", name, value));
}

std::optional<Communicator> chosen_default() {
  if (scoped_default) return scoped_default;
  return distribution_disabled() ? Communicator::none() : chosen_world();
}

Communicator sole_process() {
  refuse_world_of_one();
  return Communicator::none();
}

void refuse_to_guess(int mpi_ranks) {
  throw InputError(fmt::format(
      "MPI is running with {} ranks, and no communicator was chosen. To reduce over all of them, "
      "call metrikos::init() on every rank; over some, pass metrikos::from_mpi(comm). {}",
      mpi_ranks, way_out));
}

Communicator Communicator::current() {
  if (auto chosen = chosen_default()) return *chosen;
  if (int const ranks = host_mpi_size(); ranks > 1) refuse_to_guess(ranks);
  return sole_process();
}

Communicator Communicator::subgroup(std::vector<int> const& members) const {
  std::vector<int> ranks = members;
  std::ranges::sort(ranks);
  if (!std::ranges::binary_search(ranks, rank())) {
    throw InputError(fmt::format("rank {} is not in the subgroup {}; only its members may make it",
                                 rank(), members));
  }
  if (ranks.front() < 0 || ranks.back() >= size() ||
      std::ranges::adjacent_find(ranks) != ranks.end()) {
    throw InputError(
        fmt::format("the subgroup {} must list distinct ranks from 0 to {}", members, size() - 1));
  }
  Communicator group(group_->transport->subgroup(members));
  group.timeout_ = timeout_;
  return group;
}

Communicator Communicator::split(int color, int key) const {
  auto const everyone = described(*this, "split()",
                                  "Every rank must call split(). To make a group that only its "
                                  "members know of, use subgroup().");
  agree(everyone, "split()", std::nullopt);
  auto const choices = all_gather(everyone, std::array{color, key});
  std::vector<int> members;
  for (int rank = 0; rank < size(); ++rank) {
    if (choices.from(rank)[0] == color) members.push_back(rank);
  }
  std::ranges::stable_sort(members, {}, [&](int rank) { return choices.from(rank)[1]; });
  return subgroup(members);
}

Communicator Communicator::with_timeout(Seconds timeout) const {
  Communicator group = *this;
  group.timeout_ = checked_timeout(timeout);
  return group;
}

Communicator described(Communicator group, std::string_view activity, std::string_view advice) {
  group.activity_ = activity;
  group.advice_ = advice;
  return group;
}

int Communicator::rank() const { return group_->transport->rank(); }

int Communicator::size() const { return group_->transport->size(); }

std::uint64_t Communicator::bytes_sent() const { return group_->bytes_sent; }

Parcels Communicator::exchange(Parcels outgoing) const {
  if (outgoing.size() != size()) throw InputError("an exchange takes one parcel for each rank");
  if (size() == 1) return outgoing;
  if (group_->process != getpid()) {
    throw CommunicationError(fmt::format(
        "{} is refused, because this process is a fork of a rank, and not a rank itself. {}",
        activity_, advice_));
  }
  if (group_->failure) {
    throw CommunicationError(fmt::format(
        "{} is refused, because the ranks of this communicator may be out of step. To start "
        "afresh, make a new group of them, such as a subgroup(). The earlier failure was: {}",
        activity_, *group_->failure));
  }
  for (int peer = 0; peer < size(); ++peer) {
    if (peer != rank()) group_->bytes_sent += outgoing[peer].size();
  }
  Deadline deadline(timeout_ ? *timeout_ : default_timeout(), std::string(activity_),
                    std::string(advice_));
  try {
    Parcels incoming = group_->transport->exchange(std::move(outgoing), deadline);
    if (incoming.size() == size()) return incoming;
    throw CommunicationError("a transport's exchange must return one parcel from each rank");
  } catch (std::exception const& error) {
    abandon(error.what());
    throw;
  }
}

void Communicator::abandon(std::string const& reason) const {
  if (size() == 1 || group_->failure || group_->process != getpid()) return;
  group_->failure = reason;
  group_->transport->abandon(reason);
}

ScopedCommunicator::ScopedCommunicator(Communicator communicator)
    : outer_(std::exchange(scoped_default, std::move(communicator))) {}

ScopedCommunicator::~ScopedCommunicator() { scoped_default = std::move(outer_); }

}  // namespace metrikos
