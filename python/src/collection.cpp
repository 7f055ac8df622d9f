#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <metrikos/evaluate.hpp>

#include "io/src/page/page.hpp"
#include "python/src/metric.hpp"

namespace metrikos::python {
namespace {

using SharedCollection = Shared<Collection>;

Options options_from(nb::handle texts) {
  Options options;
  for (auto const [name, text] : nb::cast<nb::dict>(texts)) {
    options.set(nb::cast<std::string>(name), nb::cast<std::string>(text));
  }
  return options;
}

void construct(SharedCollection* self, nb::list const& given, nb::dict const& shared_texts,
               bool compute_on_cpu) {
  std::vector<Request> requests;
  for (nb::handle const request : given) {
    requests.emplace_back(nb::cast<std::string>(request[0]), options_from(request[1]),
                          nb::cast<std::string>(request[2]));
  }
  Options shared = options_from(shared_texts);
  shared.compute_on_cpu = compute_on_cpu;
  new (self) SharedCollection(Collection(requests, shared));
}

Inputs inputs_of(Borrowed& borrowed, nb::tuple const& given, std::optional<int> class_axis) {
  Inputs inputs{.class_axis = class_axis};
  for (int input = 0; input < int(given.size()); ++input) {
    inputs[input] = borrowed.array(given[input], {Inputs::names.at(input).data()});
  }
  return inputs;
}

void add(SharedCollection& self, Borrowed&& borrowed, Inputs const& inputs) {
  std::move(borrowed).lend(
      [&](Executor executor) { self.in_turn([&] { self.metric().update(executor, inputs); }); });
}

void update_along(SharedCollection& self, nb::tuple const& given, std::optional<int> class_axis) {
  Borrowed borrowed;
  Inputs const inputs = inputs_of(borrowed, given, class_axis);
  add(self, std::move(borrowed), inputs);
}

void update(SharedCollection& self, nb::args const& given) { update_along(self, given, {}); }

bool update_if_plain(SharedCollection& self, nb::args const& given) {
  Borrowed borrowed;
  Inputs inputs;
  for (int input = 0; input < int(given.size()); ++input) {
    auto const array = borrowed.plain_array(given[input]);
    if (!array) return false;
    inputs[input] = *array;
  }
  add(self, std::move(borrowed), inputs);
  return true;
}

nb::list sample_axes(SharedCollection& self, nb::tuple const& given,
                     std::optional<int> class_axis) {
  Borrowed borrowed;
  Inputs const inputs = inputs_of(borrowed, given, class_axis);
  nb::list axes;
  for (BatchAxis const& axis : self.in_turn([&] { return self.metric().batch_axes(inputs); })) {
    if (!axis.holds_classes) axes.append(std::vector(axis.of_input.begin(), axis.of_input.end()));
  }
  return axes;
}

void merge_statistics(SharedCollection& self, SharedCollection& other) {
  self.refuse_itself(other);
  self.in_turn_with(other, [&] { self.metric().merge_statistics(other.metric()); });
}

nb::tuple compute(SharedCollection& self, Communicator const& comm, nb::handle report_path) {
  std::string const path = path_of(report_path);
  Results results = self.in_turn([&] {
    page::Destination const page(path, {}, comm);
    Results own = self.metric().compute(comm);
    page.write([&] { return html_text(own, "Metrics"); });
    return own;
  });
  nb::dict values;
  for (Results::Entry& entry : results.entries) {
    auto const own = std::make_shared<Values>(std::move(entry.values));
    values[to_text(entry.name())] =
        own->shape.empty() ? nb::cast(own->data[0]) : to_numpy({own, own->data.data()}, own->shape);
  }
  nb::list warnings;
  for (std::string const& warning : results.warnings) warnings.append(to_text(warning));
  return nb::make_tuple(values, results.coverage.ranks, results.coverage.samples, warnings);
}

nb::list described(std::vector<Parameter> const& parameters) {
  nb::list list;
  for (auto const& [name, default_value, required] : parameters) {
    list.append(nb::make_tuple(name, default_value, required));
  }
  return list;
}

nb::list described_metrics() {
  nb::list list;
  for (MetricInfo const& row : metric_table()) {
    list.append(nb::make_tuple(row.name, row.family, row.help, described(row.inputs),
                               described(row.options), row.results));
  }
  return list;
}

}  // namespace

void bind_collection(nb::module_& module) {
  nb::class_<SharedCollection, SharedMetric>(module, "Collection")
      .def("__init__", construct)
      .def("update", update)
      .def("update_if_plain", update_if_plain)
      .def("update_along", update_along, nb::arg("inputs"), nb::arg("class_axis").none())
      .def("sample_axes", sample_axes, nb::arg("inputs"), nb::arg("class_axis").none())
      .def("merge_statistics", merge_statistics)
      .def("compute", compute, nb::arg("communicator"), nb::arg("report") = nb::bytes(""));
  module.def("metric_table", described_metrics);
}

}  // namespace metrikos::python
