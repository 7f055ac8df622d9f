#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include <metrikos/error.hpp>
#include <metrikos/init.hpp>
#include <metrikos/mpi.hpp>

#include "comm/src/launch.hpp"
#include "comm/src/mailbox.hpp"
#include "comm/src/rendezvous/pmi_server.hpp"
#include "comm/src/waiting.hpp"
#include "comm/src/world.hpp"
#include "core/src/portable.hpp"

namespace metrikos {
namespace {

/// Some ranks of a Mailbox. Its members derive the same channel without talking.
class MpiGroup final : public Transport {
 public:
  MpiGroup(std::shared_ptr<Mailbox> mailbox, std::vector<int> members, std::uint64_t channel)
      : mailbox_(std::move(mailbox)),
        members_(std::move(members)),
        turn_{channel, 0},
        rank_(int(std::ranges::find(members_, mailbox_->rank()) - members_.begin())) {}

  int rank() const override { return rank_; }
  int size() const override { return int(members_.size()); }

  Parcels exchange(Parcels outgoing, Deadline& deadline) override {
    Parcels incoming = mailbox_->exchange(turn_, members_, std::move(outgoing), deadline);
    ++turn_.number;
    return incoming;
  }

  void abandon(std::string const& reason) noexcept override {
    try {
      mailbox_->abandon(turn_, members_, reason);
    } catch (std::exception const&) {  // NOLINT(bugprone-empty-catch): the others will time out
    }
  }

  std::shared_ptr<Transport> subgroup(std::vector<int> const& members) override {
    std::vector<int> peers;
    std::uint64_t channel = turn_.channel;
    for (int const member : members) {
      peers.push_back(members_[member]);
      channel = hash_with(channel, member);
    }
    std::scoped_lock const lock(counting_);
    channel = hash_with(hash_with(channel, members.size()), ++times_made_[channel]);
    return std::make_shared<MpiGroup>(mailbox_, std::move(peers), channel);
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  std::vector<int> members_;
  Mailbox::Turn turn_;
  int rank_;
  std::mutex counting_;
  std::map<std::uint64_t, std::uint64_t> times_made_;
};

struct World {
  std::shared_ptr<Mailbox> mailbox;
  bool started_mpi = false;
  PmiServer* pmi = nullptr;  // where no launcher started the ranks
};

// Never destroyed, since it is needed until the process ends.
World& world() {
  static auto& instance = *new World;
  return instance;
}

std::vector<int> all_ranks(int size) {
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

Communicator whole(std::shared_ptr<Mailbox> const& mailbox) {
  return Communicator(std::make_shared<MpiGroup>(mailbox, all_ranks(mailbox->size()), 0));
}

bool is_intercommunicator(MPI_Comm comm) {
  std::scoped_lock const lock(mpi_mutex);
  int inter = 0;
  MPI_Comm_test_inter(comm, &inter);
  return inter != 0;
}

/// The ranks in MPI_COMM_WORLD of those in `comm`, if all are in it.
std::optional<std::vector<int>> ranks_in_world(MPI_Comm comm) {
  std::scoped_lock const lock(mpi_mutex);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group everyone = MPI_GROUP_NULL;
  int size = 0;
  MPI_Comm_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  MPI_Group_size(group, &size);
  std::vector<int> ranks(size);
  MPI_Group_translate_ranks(group, size, all_ranks(size).data(), everyone, ranks.data());
  MPI_Group_free(&group);
  MPI_Group_free(&everyone);
  if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) return std::nullopt;
  return ranks;
}

Deadline init_deadline() {
  return {default_timeout(), "init()", "Every rank must call metrikos::init."};
}

void start_mpi(Launch const& launch) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized != 0) throw InputError("metrikos::init was called after MPI was finalized");
  if (launch.method != Launch::Method::mpi) {
#ifndef MPICH_VERSION
    throw InputError(fmt::format(
        "{} cannot join processes that its launcher did not start. Start the ranks with mpiexec "
        "or srun, or build Metrikos with MPICH",
        mpi_version()));
#endif
    world().pmi = new PmiServer(launch);
  }
  Watchdog const watchdog(init_deadline());
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  world().started_mpi = true;
  if (world().pmi != nullptr) PmiServer::forget_variables();
}

void check_place(Launch const& launch) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int const size = host_mpi_size();
  if (rank == launch.rank.value_or(rank) && size == launch.world_size.value_or(size)) return;
  throw InputError(fmt::format(
      "this process should be rank {} of {}, but MPI makes it rank {} of {}. Leave out the rank "
      "and world size under a launcher, and use the launcher that belongs to {}",
      launch.rank.value_or(rank), launch.world_size.value_or(size), rank, size, mpi_version()));
}

/// MPI_Finalize spins, and hangs while any rank is stuck, so the ranks first meet asleep.
void wait_for_departures(Mailbox& mailbox, int exit_status) {
  constexpr Seconds after_error(5);
  // A rank may outlast this one by hours, as when the chief validates alone. Leaving would make the
  // launcher kill it, so while nothing has failed, the launcher is left to watch over the job.
  bool const watched = world().pmi == nullptr;
  Seconds const limit =
      exit_status == 0 ? default_timeout() : std::min(after_error, default_timeout());
  auto const deadline_in = [](Seconds timeout) {
    return Deadline(timeout, "exit", "Ending the job.");
  };
  Deadline patient = deadline_in(Seconds(std::numeric_limits<double>::infinity()));
  Deadline bounded = deadline_in(limit);
  for (auto present = mailbox.still_present(); !present.empty();
       present = mailbox.still_present()) {
    (watched && exit_status == 0 && !mailbox.has_failed() ? patient : bounded).check(present);
    patient.pause();
  }
}

void stop_mpi(Mailbox& mailbox, int exit_status) {
  std::fflush(nullptr);
  try {
    mailbox.say_farewell();
    wait_for_departures(mailbox, exit_status);
  } catch (Error const& error) {
    fmt::print(stderr, "metrikos: {}\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, exit_status != 0 ? exit_status : EXIT_FAILURE);
  }
  Watchdog const watchdog({default_timeout(), "MPI_Finalize", "Ending the job."});
  MPI_Finalize();
}

}  // namespace

std::string mpi_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  text.resize(std::min<std::size_t>(text.find_first_of(",\n"), length));
  if (std::size_t const label = text.find("Version:"); label != text.npos) {
    text.erase(label, text.find_first_not_of(" \t", label + 8) - label);
  }
  return text;
}

int host_mpi_size() {
  if (!mpi_is_running()) return 0;
  std::scoped_lock const lock(mpi_mutex);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

Communicator from_mpi(MPI_Comm comm, std::optional<Seconds> timeout) {
  if (!mpi_is_running()) throw InputError("from_mpi needs MPI to be running");
  if (comm == MPI_COMM_NULL) throw InputError("from_mpi was given MPI_COMM_NULL");
  if (is_intercommunicator(comm)) {
    throw InputError("from_mpi was given an intercommunicator; merge it first");
  }
  auto const limited = [&](Communicator const& group) {
    return timeout ? group.with_timeout(*timeout) : group;
  };
  auto const everyone = initialised_world();
  if (auto const ranks = everyone && world().mailbox ? ranks_in_world(comm) : std::nullopt) {
    return limited(everyone->subgroup(*ranks));
  }
  Deadline const deadline(timeout ? checked_timeout(*timeout) : default_timeout(), "from_mpi()",
                          "Every rank of the MPI_Comm must call it.");
  return limited(whole(std::make_shared<Mailbox>(comm, deadline)));
}

Communicator host_mpi_world() {
  static Communicator const everyone = from_mpi(MPI_COMM_WORLD);
  return everyone;
}

Communicator start_world(Launch const& launch) {
  if (!mpi_is_running()) start_mpi(launch);
  check_place(launch);
  world().mailbox = std::make_shared<Mailbox>(MPI_COMM_WORLD, init_deadline());
  return whole(world().mailbox);
}

void stop_world(int exit_status) {
  std::shared_ptr<Mailbox> const mailbox = std::move(world().mailbox);
  if (mailbox && world().started_mpi && mpi_is_running()) stop_mpi(*mailbox, exit_status);
  if (world().pmi != nullptr) world().pmi->leave_meeting();
}

}  // namespace metrikos
