#include "cli/commands.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <unistd.h>

#include <metrikos/error.hpp>
#include <metrikos/init.hpp>

#include "core/src/cores.hpp"

namespace metrikos::cli {

void switch_to_mpi() {
#ifdef METRIKOS_MPI_COMMAND
  if (mpi_version() != "none") return;
  auto const path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(METRIKOS_MPI_COMMAND);
  unpin_thread();
  execv(path.c_str(), process_arguments);
  throw Error("cannot start " + path.string() + ": " + std::strerror(errno));
#endif
}

void run_on_ranks(CLI::App& command, std::function<void(Communicator const&)> run) {
  auto const options = std::make_shared<InitOptions>();
  auto* group = command.add_option_group("Threads and ranks");
  group->add_option("--threads", options->threads, "Threads of each rank [its share of the cores]");
  group
      ->add_option("--init-method", options->init_method,
                   "How ranks without mpiexec meet: env://, tcp://host:port or file:///path")
      ->envname("INIT_METHOD");
  group->add_option("--rank", options->rank, "This process's rank [RANK]");
  group->add_option("--world-size", options->world_size, "The number of ranks [WORLD_SIZE]");
  group->add_option_function<double>(
      "--timeout", [options](double seconds) { options->timeout = Seconds(seconds); },
      "Seconds to wait for other ranks [METRIKOS_TIMEOUT, or 600]");

  command.callback([options, run = std::move(run)] {
    // A command run from inside a training job inherits that job's RANK, and is not one of its
    // ranks.
    if (!options->init_method && !under_mpi_launcher()) {
      if (options->rank.value_or(0) != 0 || options->world_size.value_or(1) != 1) {
        throw InputError("--rank and --world-size need --init-method");
      }
      options->rank = 0;
      options->world_size = 1;
    } else {
      switch_to_mpi();
    }
    init(*options);
    run(Communicator::current());
  });
}

void print_warnings(std::vector<std::string> const& warnings) {
  static std::set<std::string> printed;
  for (std::string const& warning : warnings) {
    if (printed.insert(warning).second) fmt::print(stderr, "warning: {}\n", warning);
  }
}

void add_report(CLI::App& command, std::string& path) {
  command.add_option("--report", path, "Also write a page with plots, which needs no other file")
      ->type_name("FILE.html")
      ->check([](std::string const& name) { return name.empty() ? "the name is empty" : ""; });
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(std::string("cannot write the output: ") + std::strerror(errno));
  }
}

}  // namespace metrikos::cli
