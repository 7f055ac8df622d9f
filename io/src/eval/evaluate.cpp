#include <algorithm>

#include <fmt/ranges.h>

#include "comm/src/collectives.hpp"
#include "io/src/eval/dataset.hpp"
#include "io/src/eval/plots.hpp"
#include "io/src/page/page.hpp"
#include "io/src/same_file.hpp"

namespace metrikos {
namespace {

Array without_axis(Array const& array, Index dropped) {
  Array::Extents shape;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (axis != dropped && axis != dropped + array.rank()) shape.push_back(array.extent(axis));
  }
  return {nullptr, array.type(), shape};
}

/// Sets the options that the shapes of the inputs imply. Values are never looked at.
void fill_from_shapes(Request& request, Options const& shared, Inputs const& shapes) {
  Options given;
  for (Parameter const& option : request.metric.options) {
    for (std::string const& text :
         {option.default_value, shared.get(option.name), request.options.get(option.name)}) {
      if (!text.empty()) given.set(option.name, text);
    }
  }
  auto const is_open = [&](char const* name) {
    return request.metric.option(name) != nullptr && given.get(name).empty();
  };
  auto const extent = [](Array const& array, Index axis, char const* option) {
    if (axis >= -array.rank() && axis < array.rank())
      return array.extent(int(axis < 0 ? axis + array.rank() : axis));
    throw InputError(
        fmt::format("{} names axis {}, and the shape is {}", option, axis, array.shape_text()));
  };
  Array const& preds = shapes.preds;
  Array const& target = shapes.target.given() ? shapes.target : preds;
  bool const has_scores = preds.size() != target.size() || preds.rank() > target.rank() ||
                          given.one_hot.value_or(false);
  bool const is_table = preds.rank() == 2 && preds.extent(1) > 1;
  Options& own = request.options;

  if (is_open("classes") && given.task != Task::binary &&
      (given.task == Task::multilabel || (has_scores && preds.rank() > 1))) {
    Index const classes = extent(preds, *given.class_axis, "class_axis");
    if (classes > 1 || given.task) own.classes = classes;
  }
  if (is_open("members")) own.members = extent(preds, *given.member_axis, "member_axis");
  if (is_open("outputs") && is_table && given.keep_axes.empty()) own.outputs = preds.extent(1);
  if (is_open("keep_shape")) {
    Array const samples =
        given.one_hot.value_or(false) ? without_axis(target, *given.class_axis) : target;
    for (Index const axis : given.keep_axes)
      own.keep_shape.push_back(extent(samples, axis, "keep_axes"));
  }
}

/// Only rank 0 can see into a pipe, so it decides for all.
void share_options(Options& options, Communicator const& comm) {
  if (comm.size() == 1) return;
  for (char const* name : {"classes", "members", "outputs", "keep_shape"}) {
    options.set(name, all_gather_text(comm, options.get(name))[0]);
  }
}

template <class Work>
void about_files(Dataset const& data, Communicator const& comm, Work const& work) {
  together(comm, [&] {
    try {
      if (comm.rank() == 0) work();
    } catch (InputError const& error) {
      throw InputError(fmt::format("{}: {}", data.name(), error.what()));
    }
  });
}

std::vector<std::string> data_files(EvalRequest const& request) {
  if (!request.csv.empty()) return {request.csv};
  return {request.sources.begin(), request.sources.end()};
}

void check_request(EvalRequest const& request) {
  if (request.batch_size < 1) throw InputError("the batch size must be at least 1");
  if (is_among(request.save, data_files(request))) {
    throw InputError(request.save + ": the checkpoint would replace an input");
  }
  bool const only_loads = !request.load.empty() && request.csv.empty() &&
                          std::ranges::all_of(request.sources, &std::string::empty);
  for (Request const& metric : request.metrics) {
    for (Parameter const& input : metric.metric.inputs) {
      if (only_loads || !input.required || !request.sources.at(index_of_input(input.name)).empty())
        continue;
      throw InputError(fmt::format("{} needs --{}", metric.label, input.name));
    }
  }
}

/// Reading is the slower part, and on the host a bad value can be traced to its record.
Collection collection_of(std::vector<Request> const& requests, Options shared,
                         Communicator const& comm) {
  shared.compute_on_cpu = true;
  std::optional<Collection> metrics;
  together(comm, [&] { metrics.emplace(requests, shared); });
  return std::move(metrics).value();
}

void feed(Dataset const& data, Collection& metrics, Communicator const& comm) {
  about_files(data, comm, [&] { metrics.batch_axes(data.shapes()); });
  together(comm, [&] { data.feed(metrics); });
}

/// The plots have passes of their own: they stay out of checkpoints, and inputs that suit only some
/// of them, such as labels, cost the others nothing. Returns what the page should say of them.
std::vector<std::string> add_plots(std::vector<std::vector<Request>> const& groups,
                                   Dataset const& data, bool weighted, Results& results,
                                   Communicator const& comm) {
  // A weighted cell is an exact sum, and 70 times the size of a count.
  std::int64_t const most_classes = weighted ? 128 : 2048;
  std::vector<std::string> notes;
  for (auto const& group : groups) {
    std::vector<std::string> names;
    for (Request const& plot : group) names.push_back(plot.label);
    try {
      Options const& options = group[0].options;
      if (names[0] != "reliability" && options.classes > most_classes) {
        throw InputError(fmt::format("past {} classes, name it among the metrics", most_classes));
      }
      Collection plots = collection_of(group, {}, comm);
      feed(data, plots, comm);
      std::ranges::move(plots.compute(comm).entries, std::back_inserter(results.entries));
      if (!options.thresholds) continue;
      notes.push_back(fmt::format("The curves are read at {} thresholds.", *options.thresholds));
    } catch (InputError const& error) {
      notes.push_back(fmt::format("No plot of {}: {}", fmt::join(names, " or "), error.what()));
    }
  }
  return notes;
}

}  // namespace

Results evaluate(EvalRequest const& request, Communicator const& comm) {
  agree(comm,
        fmt::format(
            "eval of {} inputs{}{}{}", Inputs::count - std::ranges::count(request.sources, ""),
            request.csv.empty() ? "" : " in a CSV file", request.load.empty() ? "" : ", to load",
            request.save.empty() ? "" : ", to save") +
            fmt::format(", {} metrics, batches of {}{}", request.metrics.size(), request.batch_size,
                        request.report.empty() ? "" : ", a report"),
        std::nullopt);
  together(comm, [&] { check_request(request); });
  std::vector<std::string> files = data_files(request);
  files.insert(files.end(), {request.load, request.save});
  page::Destination const page(request.report, files, comm);
  std::vector<Request> requests = request.metrics;
  std::unique_ptr<Dataset> data;
  if (!request.sources[0].empty()) {
    data = request.csv.empty() ? open_arrays(request, comm) : open_columns(request, comm);
    about_files(*data, comm, [&] {
      for (Request& own : requests) fill_from_shapes(own, request.options, data->shapes());
    });
    for (Request& own : requests) share_options(own.options, comm);
  }

  Collection metrics = collection_of(requests, request.options, comm);
  if (!request.load.empty()) metrics.load(request.load, comm);
  if (data) feed(*data, metrics, comm);
  if (!request.save.empty()) metrics.save(request.save, comm);
  Results results = metrics.compute(comm);
  if (request.report.empty()) return results;

  Results shown = results;
  auto const plots = missing_plots(requests, request.options, results.coverage.samples);
  std::vector<std::string> notes;
  if (data && request.load.empty()) {
    notes =
        add_plots(plots, *data, !request.sources[index_of_input("weights")].empty(), shown, comm);
  } else if (!plots.empty()) {
    notes = {"From a checkpoint, only its own metrics can be plotted."};
  }
  page.write([&] { return html_text(shown, data ? data->name() : request.load, notes); });
  return results;
}

}  // namespace metrikos
