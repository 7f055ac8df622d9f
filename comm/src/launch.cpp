#include "comm/src/launch.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include <metrikos/error.hpp>

#include "comm/src/world.hpp"
#include "core/src/parse_number.hpp"
#include "core/src/runtime.hpp"

namespace metrikos {
namespace {

constexpr int largest_world = 1 << 20;
constexpr int largest_port = 65535;

std::optional<int> either(std::optional<int> chosen, char const* variable) {
  return chosen ? chosen : environment_integer(variable);
}

bool under_torchrun() { return environment("TORCHELASTIC_RUN_ID").has_value(); }

std::optional<int> port_in(std::string_view text) {
  auto const port = parse_number<int>(text);
  return port > 0 && port <= largest_port ? port : std::nullopt;
}

Launch with_place(Launch launch, InitOptions const& options, std::string const& method) {
  launch.rank = either(options.rank, "RANK");
  launch.world_size = either(options.world_size, "WORLD_SIZE");
  if (!launch.rank || !launch.world_size) {
    throw InputError(fmt::format(
        "{} needs a rank and a world size, and the {} is missing. Pass both, or set RANK and "
        "WORLD_SIZE",
        method, launch.rank ? "world size" : "rank"));
  }
  if (*launch.world_size < 1 || *launch.world_size > largest_world) {
    throw InputError(fmt::format("the world size is {}, and must be from 1 to {}",
                                 *launch.world_size, largest_world));
  }
  if (*launch.rank < 0 || *launch.rank >= *launch.world_size) {
    throw InputError(fmt::format("rank {} is out of range: a world of size {} has ranks 0 to {}",
                                 *launch.rank, *launch.world_size, *launch.world_size - 1));
  }
  return launch;
}

Launch from_tcp_url(std::string const& url, std::string_view address) {
  std::size_t const colon = address.rfind(':');
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  auto const port = colon == address.npos ? std::nullopt : port_in(address.substr(colon + 1));
  if (host.empty() || !port) {
    throw InputError(fmt::format(
        "the init method \"{}\" must look like tcp://host:port, with a port from 1 to {}", url,
        largest_port));
  }
  return {.method = Launch::Method::tcp, .host = std::string(host), .ports = {*port}};
}

Launch from_file_url(std::string const& url, std::string_view path) {
  if (!path.starts_with('/') || path.size() == 1) {
    throw InputError(
        fmt::format("the init method \"{}\" must look like file:///absolute/path", url));
  }
  return {.method = Launch::Method::file, .path = std::string(path)};
}

Launch from_variables(InitOptions const& options) {
  auto const host = environment("MASTER_ADDR");
  auto const port_text = environment("MASTER_PORT");
  std::vector<std::string_view> missing;
  if (!either(options.rank, "RANK")) missing.emplace_back("RANK");
  if (!either(options.world_size, "WORLD_SIZE")) missing.emplace_back("WORLD_SIZE");
  if (!host) missing.emplace_back("MASTER_ADDR");
  if (!port_text) missing.emplace_back("MASTER_PORT");
  if (missing.size() == 4) return {};
  if (either(options.world_size, "WORLD_SIZE") == 1 &&
      either(options.rank, "RANK").value_or(0) == 0) {
    return {};
  }
  if (!host || !port_text || !missing.empty()) {
    throw InputError(fmt::format(
        "env:// needs RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, or none of them for a single "
        "process. Not set: {}",
        fmt::join(missing, ", ")));
  }
  auto const port = port_in(*port_text);
  if (!port) {
    throw InputError(fmt::format("MASTER_PORT is \"{}\", and must be a port from 1 to {}",
                                 *port_text, largest_port));
  }
  Launch launch{.method = Launch::Method::tcp, .host = *host, .ports = {*port}};
  if (under_torchrun()) {
    // Its own store holds the port, and other jobs on the node tend to hold the next few.
    int const step = *port + 404 <= largest_port ? 101 : -101;
    launch.ports = {*port + step, *port + 2 * step, *port + 3 * step, *port + 4 * step};
    launch.job = fmt::format("{} {} {}", *port, environment("TORCHELASTIC_RUN_ID").value_or(""),
                             environment("TORCHELASTIC_RESTART_COUNT").value_or(""));
  }
  return with_place(launch, options, "env://");
}

/// The variable by which a launcher says that it has started several tasks, if one does.
std::optional<std::string> sign_of_several_tasks() {
  struct Sign {
    char const* variable;
    int least;
  };
  // Workers inherit the variables of whatever started their torchrun. SLURM_NTASKS is no sign,
  // since a batch script has it too. PALS tells only a task's rank, and the tasks of its node.
  std::vector<Sign> const signs =
      under_torchrun() ? std::vector<Sign>{{"WORLD_SIZE", 2}}
                       : std::vector<Sign>{{"OMPI_COMM_WORLD_SIZE", 2}, {"PMI_SIZE", 2},
                                           {"SLURM_STEP_NUM_TASKS", 2}, {"PALS_LOCAL_SIZE", 2},
                                           {"PALS_RANKID", 1},          {"PMIX_RANK", 1}};
  for (auto const& [variable, least] : signs) {
    if (auto const value = environment_integer(variable); value >= least)
      return fmt::format("{}={}", variable, *value);
  }
  return std::nullopt;
}

}  // namespace

void refuse_world_of_one() {
  auto const sign = sign_of_several_tasks();
  if (!sign || distribution_disabled()) return;
  throw InputError(fmt::format(
      "a launcher has started several tasks ({}), but this one has not met the others, so its "
      "results would cover its own share alone. To reduce over all, call metrikos::init() on every "
      "task, under a launcher that suits the MPI library (for srun, --mpi=pmi2 or --mpi=pmix), or "
      "initialise torch.distributed, or pass a communicator. If the tasks are independent, pass "
      "Communicator::none() or set METRIKOS_DISABLE_DISTRIBUTED_METRICS=1",
      *sign));
}

bool under_mpi_launcher() {
  // Workers inherit the variables of the srun that started their torchrun.
  if (under_torchrun()) return false;
  constexpr std::array names{"PMI_RANK", "PMI_PORT", "PMIX_RANK", "OMPI_COMM_WORLD_RANK",
                             "PALS_RANKID"};
  return std::ranges::any_of(names, [](char const* name) { return environment(name).has_value(); });
}

Launch resolve_launch(InitOptions const& options, bool mpi_is_running) {
  std::string const url =
      options.init_method ? *options.init_method : environment("INIT_METHOD").value_or("env://");
  if (url == "env://") {
    if (!mpi_is_running && !under_mpi_launcher()) return from_variables(options);
    // Such as a child of a rank, which inherits its parent's variables and must not join its job.
    if (!mpi_is_running && options.world_size == 1 && options.rank.value_or(0) == 0 &&
        sign_of_several_tasks())
      return {};
    return {.method = Launch::Method::mpi,
            .rank = options.rank,
            .world_size = either(either(options.world_size, "PMI_SIZE"), "OMPI_COMM_WORLD_SIZE")};
  }
  std::string_view const text = url;
  if (!text.starts_with("tcp://") && !text.starts_with("file://")) {
    throw InputError(fmt::format(
        "the init method is \"{}\", and must be env://, tcp://host:port or file:///path", url));
  }
  if (mpi_is_running) {
    throw InputError(fmt::format(
        "MPI is running already, so {} cannot make its world. Call metrikos::init before "
        "MPI_Init, or use env://",
        url));
  }
  std::string_view const rest = text.substr(text.find("://") + 3);
  return with_place(text.starts_with("tcp") ? from_tcp_url(url, rest) : from_file_url(url, rest),
                    options, url);
}

}  // namespace metrikos
