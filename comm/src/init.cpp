#include <algorithm>
#include <cstdlib>
#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include <metrikos/error.hpp>
#include <metrikos/init.hpp>

#include "comm/src/collectives.hpp"
#include "comm/src/launch.hpp"
#include "comm/src/waiting.hpp"
#include "comm/src/world.hpp"
#include "core/src/cores.hpp"

namespace metrikos {
namespace {

std::optional<Communicator> world;
bool world_is_chosen = false;
pid_t initialiser = 0;  // a forked child must leave its parent's world alone

/// Each core is divided among the ranks of this node that may use it, however they were bound.
Placement placement_in(Communicator const& comm) {
  std::array<char, 256> node{};
  gethostname(node.data(), node.size() - 1);
  std::vector<int> const cores = allowed_cores();
  auto const nodes = all_gather_text(comm, node.data());

  std::vector<std::vector<int>> for_rank(comm.size());
  Placement placement;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (nodes[rank] != node.data()) continue;
    for_rank[rank] = cores;
    if (rank < comm.rank()) ++placement.local_rank;
  }
  std::map<int, int> users;
  for (auto const neighbours = deal(comm, for_rank); int const core : neighbours.values) {
    ++users[core];
  }
  double share = 1e-6;  // so that thirds add up
  for (int const core : cores) share += 1.0 / users[core];
  placement.cores = std::max(1, int(share));
  placement.local_rank = environment_integer("LOCAL_RANK").value_or(placement.local_rank);
  return placement;
}

void leave(int exit_status) {
  if (initialiser != getpid()) return;
  initialiser = 0;
  world.reset();
  stop_world(exit_status);
}

}  // namespace

std::optional<Communicator> initialised_world() { return world; }

std::optional<Communicator> chosen_world() { return world_is_chosen ? world : std::nullopt; }

void init(InitOptions const& options) {
  if (world) throw InputError("metrikos::init was called twice");
  if (options.threads && (*options.threads < 1 || *options.threads > 4096)) {
    throw InputError(fmt::format("threads is {}, and must be from 1 to 4096", *options.threads));
  }
  set_default_timeout(options.timeout);
  Launch const launch = resolve_launch(options, host_mpi_size() > 0);
  bool const alone = launch.method == Launch::Method::alone;
  Communicator const comm = alone ? Communicator::none() : start_world(launch);
  initialiser = getpid();
  on_exit([](int status, void* /*unused*/) { leave(status); }, nullptr);
  world_is_chosen = comm.size() > 1 || options.world_size || environment("WORLD_SIZE") == "1";
  if (!world_is_chosen) refuse_world_of_one();

  auto const starting = described(comm, "init()", "Every rank must call metrikos::init.");
  Placement placement = comm.size() == 1 ? placement_from_environment() : placement_in(starting);
  placement.threads = options.threads;
  together(starting, [&] { start_kokkos(placement); });
  world = comm;
}

void finalize() {
  stop_kokkos();
  leave(EXIT_SUCCESS);
}

}  // namespace metrikos
