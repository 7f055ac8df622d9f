#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>

#include <metrikos/communicator.hpp>

namespace metrikos::cli {

/// The command line as `main` got it.
inline char** process_arguments = nullptr;

/// Starts over as the build with MPI, if there is one and this is not it.
void switch_to_mpi();

/// Adds the options for threads and ranks to `command`, and makes `run` its action.
void run_on_ranks(CLI::App& command, std::function<void(Communicator const&)> run);

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

/// To standard error, each once.
void print_warnings(std::vector<std::string> const& warnings);

/// An option that takes one of some words.
template <class T>
void add_choice(CLI::App& command, char const* name, T& value,
                std::map<std::string, T> const& choices, char const* help) {
  auto const store = [&value, choices](std::string const& word) { value = choices.at(word); };
  command.add_option_function<std::string>(name, store, help)->check(CLI::IsMember(choices));
}

void add_report(CLI::App& command, std::string& path);

void add_coco(CLI::App& app);
void add_compare(CLI::App& app);
void add_eval(CLI::App& app);
void add_list(CLI::App& app);

}  // namespace metrikos::cli
