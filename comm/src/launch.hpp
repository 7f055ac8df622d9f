#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <metrikos/init.hpp>

namespace metrikos {

/// How this process finds its peers, from the options and the environment.
struct Launch {
  enum class Method : std::uint8_t { alone, mpi, tcp, file };

  Method method = Method::alone;
  std::optional<int> rank{};  // under an MPI launcher, only what MPI is expected to report
  std::optional<int> world_size{};
  std::string host{};
  std::vector<int> ports{};  // rank 0 takes the first that is free
  std::string job{};         // tells this job's store from another's on a port they both try
  std::string path{};
};

Launch resolve_launch(InitOptions const& options, bool mpi_is_running);

/// Throws if a launcher has started this process as one of several, which a world of one would
/// hide: each task would score its own share, and take that for the whole.
void refuse_world_of_one();

}  // namespace metrikos
