#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <metrikos/executor.hpp>

#include "core/src/portable.hpp"

namespace metrikos {

/// How this process shares its node with other ranks.
struct Placement {
  int local_rank = 0;
  int cores = 1;
  std::optional<int> threads{};  // the user's choice, which overrides `cores`
};

/// What a launcher's environment variables tell, for a process that has not met its peers.
Placement placement_from_environment();

/// Starts Kokkos unless the host program has. Only what is started here is finalized here.
void start_kokkos(Placement const& placement);
void stop_kokkos();
/// Called before any work: starts Kokkos on first use, and refuses to run where it cannot.
void require_kokkos();

/// The value of an environment variable; an empty one counts as unset.
std::optional<std::string> environment(char const* name);
std::optional<int> environment_integer(char const* name);

/// Ordered on `executor`. It waits only if the destination is host memory.
void copy_bytes(Executor executor, void* to, Memory to_memory, void const* from, Memory from_memory,
                std::size_t size);
void zero_bytes(Executor executor, void* data, std::size_t size);
/// Waits for the work of every stream.
void wait_for_device();
/// Not once Kokkos has ended, nor in a child that was forked after it started.
bool can_use_device();

/// How many independent tasks keep `executor` busy when their costs are uneven.
Index task_count(Executor executor);

/// Runs `task(0)` to `task(count - 1)` on the host's threads. An exception from a task is thrown
/// here, once all have ended.
void run_on_host(char const* label, Index count, std::function<void(Index)> const& task);

/// A named step, as Kokkos Tools show it.
class Region {
 public:
  explicit Region(char const* name);
  Region(Region const&) = delete;
  Region& operator=(Region const&) = delete;
  ~Region();
};

}  // namespace metrikos
