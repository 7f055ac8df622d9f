#include <algorithm>
#include <cstdio>

#include <metrikos/evaluate.hpp>

#include "cli/commands.hpp"
#include "io/src/request_text.hpp"

namespace metrikos::cli {
namespace {

struct Arguments {
  EvalRequest request;
  std::vector<std::string> metrics;
  bool json = false;
};

std::string with(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

void add_metric_options(CLI::App& command, Options& options) {
  CLI::App& group = *command.add_option_group("Options of the metrics");
  for (OptionInfo const& info : option_table()) {
    std::string const flag = "--" + with(info.name, '_', '-');
    auto const store = [&options, &info](std::string const& text) { options.set(info.name, text); };
    if (info.type == OptionType::flag) {
      group.add_flag_function(
          flag, [store](std::int64_t count) { store(count > 0 ? "true" : "false"); }, info.help);
      continue;
    }
    std::string type = info.type == OptionType::real      ? "X"
                       : info.type == OptionType::integer ? "N"
                                                          : "N,...";
    if (info.type == OptionType::choice) type = CLI::detail::join(info.choices, "|");
    group.add_option_function<std::string>(flag, store, info.help)->type_name(type);
  }
}

void add_inputs(CLI::App& command, EvalRequest& request) {
  constexpr std::array<char const*, Inputs::count> helps{
      "Values, labels, scores or an ensemble: a .npy file, or columns of the CSV file",
      "True values, labels or relevance",
      "The samples' weights",
      "0 where a sample is left out",
      "The id of each document's query",
      "What anomalies are measured from"};
  command.add_option("csv,--csv", request.csv, "A CSV file, whose columns the inputs name");
  for (int input = 0; input < Inputs::count; ++input) {
    command.add_option("--" + std::string(Inputs::names[input]), request.sources[input],
                       helps[input]);
  }
  add_choice(command, "--decimal", request.decimal_mark, {{"point", '.'}, {"comma", ','}},
             "The CSV file's decimal mark, where its numbers do not tell");
  command.add_option("--batch-size", request.batch_size,
                     "The most values of preds, or bytes of CSV, to read at a time [1048576]");
}

}  // namespace

void add_eval(CLI::App& app) {
  auto const arguments = std::make_shared<Arguments>();
  EvalRequest& request = arguments->request;
  CLI::App& command = *app.add_subcommand("eval", "Compute metrics of .npy files or CSV columns");
  command
      .add_option("--metric", arguments->metrics,
                  "Names from `metrikos list`, each with any :option=value of its own")
      ->required()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B,...");
  add_inputs(command, request);
  command.add_option("--load", request.load, "Start from this checkpoint");
  command.add_option("--save", request.save, "Write a checkpoint");
  add_report(command, request.report);
  command.add_flag("--json", arguments->json, "Print one JSON object, with a key for each metric");
  add_metric_options(command, request.options);
  run_on_ranks(command, [arguments](Communicator const& comm) {
    for (std::string const& text : arguments->metrics)
      arguments->request.metrics.push_back(request_in(text));
    Results const results = evaluate(arguments->request, comm);
    if (comm.rank() != 0) return;
    print_warnings(results.warnings);
    print(arguments->json ? json_text(results) : summary_text(results));
  });
}

void add_list(CLI::App& app) {
  auto const arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("list", "Show the metrics of eval, and their options");
  command.add_option("metrics", arguments->metrics, "Show only these");
  command.add_flag("--json", arguments->json, "Print one JSON object, with a key for each metric");
  command.callback([arguments] {
    std::vector<MetricInfo> shown;
    for (std::string const& name : arguments->metrics) shown.push_back(find_metric(name));
    if (shown.empty()) shown = metric_table();
    print(arguments->json ? json_text(shown) : summary_text(shown));
  });
}

}  // namespace metrikos::cli
