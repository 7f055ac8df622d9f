#include "python/src/metric.hpp"

#include <nanobind/stl/string.h>

#include <metrikos/error.hpp>

namespace metrikos::python {

void SharedMetric::refuse_itself(SharedMetric const& merged) const {
  if (&merged == this) throw InputError("a metric cannot be merged into itself");
}

void SharedMetric::merge(SharedMetric& other) {
  refuse_itself(other);
  in_turn_with(other, [&] { metric().merge(other.metric()); });
}

void bind_metric(nb::module_& module) {
  nb::class_<SharedMetric>(module, "Metric")
      .def("reset", [](SharedMetric& self) { self.in_turn([&] { self.metric().reset(); }); })
      .def("wait", [](SharedMetric& self) { self.in_turn([&] { self.metric().wait(); }); })
      .def("merge", &SharedMetric::merge)
      .def("save",
           [](SharedMetric& self, nb::bytes const& path, Communicator const& comm) {
             std::string const name = path_of(path);
             self.in_turn([&] { self.metric().save(name, comm); });
           })
      .def("load",
           [](SharedMetric& self, nb::bytes const& path, Communicator const& comm) {
             std::string const name = path_of(path);
             self.in_turn([&] { self.metric().load(name, comm); });
           })
      .def("to_bytes",
           [](SharedMetric& self) {
             std::string const bytes = self.in_turn([&] { return self.metric().to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("from_bytes", [](SharedMetric& self, nb::bytes const& bytes) {
        std::string_view const image(bytes.c_str(), bytes.size());
        self.in_turn([&] { self.metric().from_bytes(image); });
      });
}

}  // namespace metrikos::python
