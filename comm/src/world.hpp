#pragma once

#include <optional>

#include <metrikos/communicator.hpp>

namespace metrikos {

struct Launch;

std::optional<Communicator> initialised_world();
/// The same, unless it has one rank only because `init` found no others.
std::optional<Communicator> chosen_world();
bool distribution_disabled();
/// What the thread's scope, the environment or `init` has made the default, if any of them has.
std::optional<Communicator> chosen_default();
/// When none of them has: this process alone, unless it is one of several.
Communicator sole_process();
/// For a host program whose MPI has several ranks, when no communicator is chosen.
[[noreturn]] void refuse_to_guess(int mpi_ranks);

// These are defined by mpi_world.cpp, or by no_mpi.cpp in a build without MPI.

/// The size of MPI_COMM_WORLD if MPI is running, else 0.
int host_mpi_size();
Communicator host_mpi_world();
/// Meets the other ranks, starting MPI if need be.
Communicator start_world(Launch const& launch);
/// Leaves the world, and finalizes MPI if `start_world` started it.
void stop_world(int exit_status);

}  // namespace metrikos
