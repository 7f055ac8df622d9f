#include "io/src/eval/plots.hpp"

#include <algorithm>

namespace metrikos {
namespace {

/// A request for `name` that reads the inputs as `model` does.
Request in_the_task_of(Request const& model, Options const& shared, char const* name) {
  Request request(name);
  for (char const* option : {"task", "classes", "class_axis", "logits", "one_hot", "ignore_index",
                             "threshold", "thresholds", "bins"}) {
    if (request.metric.option(option) == nullptr) continue;
    Parameter const* const taken = model.metric.option(option);
    for (std::string const& text : {taken != nullptr ? taken->default_value : "",
                                    shared.get(option), model.options.get(option)}) {
      if (!text.empty()) request.options.set(option, text);
    }
  }
  if (!request.options.classes) request.options.task = Task::binary;
  return request;
}

}  // namespace

std::vector<std::vector<Request>> missing_plots(std::vector<Request> const& requests,
                                                Options const& shared, std::int64_t samples) {
  auto const model = std::ranges::find_if(
      requests, [](Request const& own) { return own.metric.option("class_axis") != nullptr; });
  if (model == requests.end()) return {};
  std::vector<std::vector<Request>> groups;
  for (auto const& names :
       {std::vector{"roc", "pr_curve"}, {"reliability"}, {"confusion_matrix"}}) {
    std::vector<Request> group;
    for (char const* name : names) {
      if (std::ranges::any_of(requests, [&](auto& own) { return own.metric.name == name; }))
        continue;
      Request& request = group.emplace_back(in_the_task_of(*model, shared, name));
      Options& options = request.options;
      // Exact curves keep every score. Past this many, a picture is not worth their memory.
      constexpr std::int64_t most_scores = 1 << 22;
      std::int64_t const classes = options.classes.value_or(1);
      std::int64_t const scores = samples * (options.task == Task::multilabel ? 1 : classes);
      if (request.metric.option("thresholds") != nullptr && !options.thresholds &&
          scores > most_scores) {
        options.thresholds = 1001;
      }
    }
    if (!group.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace metrikos
