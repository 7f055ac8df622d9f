#include <cstdio>
#include <deque>

#include <fmt/ranges.h>

#include <metrikos/metrikos.h>
#include <metrikos/metrikos.hpp>

#include "bindings/src/named_metric.hpp"
#include "bindings/src/status.hpp"
#include "comm/src/world.hpp"

#ifdef METRIKOS_HAS_MPI
#include <metrikos/mpi.h>
#include <metrikos/mpi.hpp>
#endif

using namespace metrikos;
using namespace metrikos::bindings;

namespace {

static_assert(METRIKOS_FLOAT64 - METRIKOS_BOOL == int(DType::float64));

template <class T>
T* not_null(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw InputError(fmt::format("{} is NULL", what));
  return pointer;
}

/// Strings that C may point to for as long as this lives.
class Texts {
 public:
  char const* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

 private:
  std::deque<std::string> texts_;
};

struct Table {
  Texts texts;
  std::vector<metrikos_row> rows;

  Table() {
    for (MetricInfo const& metric : metric_table()) {
      rows.push_back({metric.name.c_str(), metric.help.c_str(), list(metric.inputs),
                      list(metric.options),
                      texts.keep(fmt::format("{}", fmt::join(metric.results, " ")))});
    }
  }

  char const* list(std::vector<Parameter> const& parameters) {
    std::string text;
    for (Parameter const& parameter : parameters) {
      text += (text.empty() ? "" : " ") + parameter.name;
      if (!parameter.default_value.empty()) text += '=' + parameter.default_value;
    }
    return texts.keep(text);
  }
};

struct Computed {
  Results results;
  Texts names;
  std::vector<metrikos_result> entries;
  std::string warnings;

  explicit Computed(Results computed) : results(std::move(computed)) {
    for (std::string const& warning : results.warnings) warnings += warning + '\n';
    for (Results::Entry const& entry : results.entries) {
      auto const& [data, shape] = entry.values;
      entries.push_back(
          {names.keep(entry.name()), data.data(), data.size(), int(shape.size()), shape.data()});
    }
  }
};

Array array_of(metrikos_input const& input) {
  auto const require = [&](bool holds, std::string_view complaint) {
    if (!holds) throw InputError(fmt::format("the input {} {}", input.name, complaint));
  };
  require(input.type >= METRIKOS_BOOL && input.type <= METRIKOS_FLOAT64, "has no valid type");
  require(input.rank >= 0 && input.rank <= Array::max_rank, "must have from 0 to 8 axes");
  require(input.rank == 0 || input.shape != nullptr, "has no shape");
  require(input.on_device == 0 || !Executor().on_host(),
          "is on a device, and this build of Metrikos has no CUDA");
  auto const extents = [&](std::int64_t const* values) {
    return values == nullptr ? Array::Extents() : Array::Extents(values, values + input.rank);
  };
  Array const array(input.data, DType(input.type - METRIKOS_BOOL), extents(input.shape),
                    input.on_device != 0 ? Memory::device : Memory::host, extents(input.strides));
  require(input.data != nullptr || array.size() == 0, "has no data");
  return array;
}

}  // namespace

struct metrikos_metric {
  std::unique_ptr<NamedMetric> named;
  std::optional<Computed> last{};
  bool prints_warnings = true;
  std::string printed{};  // so that a loop does not repeat them
};

namespace {

Metric& metric_of(metrikos_metric const* handle) {
  return not_null(handle, "the metric")->named->metric();
}

Computed const& last_of(metrikos_metric const* handle) {
  if (not_null(handle, "the metric")->last) return *handle->last;
  throw InputError("there are no results. Call metrikos_compute first");
}

void print_new_warnings(metrikos_metric& handle, Computed const& last) {
  if (!handle.prints_warnings || last.warnings.empty() || last.warnings == handle.printed) return;
  handle.printed = last.warnings;
  if (metric_of(&handle).communicator().rank() != 0) return;
  for (std::string const& warning : last.results.warnings)
    std::fprintf(stderr, "metrikos: warning: %s\n", warning.c_str());
}

template <class Make>
metrikos_status create(metrikos_metric** metric, char const* options, Make const& make) {
  return guarded([&] {
    *not_null(metric, "the place for the metric") = nullptr;
    *metric = new metrikos_metric{make(options != nullptr ? options : "")};
  });
}

}  // namespace

char const* metrikos_version() {
  static std::string const text = version();
  return text.c_str();
}

metrikos_status metrikos_init(int* rank, int* ranks) {
  return guarded([&] {
    init();
    if (rank != nullptr) *rank = Communicator::world().rank();
    if (ranks != nullptr) *ranks = Communicator::world().size();
  });
}

metrikos_status metrikos_finalize() { return guarded(finalize); }

metrikos_status metrikos_table(metrikos_row const** rows, size_t* count) {
  return guarded([&] {
    static Table const table;
    *not_null(rows, "rows") = table.rows.data();
    *not_null(count, "count") = table.rows.size();
  });
}

metrikos_status metrikos_create(metrikos_metric** metric, char const* names, char const* options) {
  return create(metric, options,
                [&](char const* text) { return make_collection(not_null(names, "names"), text); });
}

metrikos_status metrikos_create_box_map(metrikos_metric** metric, char const* options) {
  return create(metric, options, make_box_map);
}

void metrikos_destroy(metrikos_metric* metric) { delete metric; }

#ifdef METRIKOS_HAS_MPI
metrikos_status metrikos_set_comm(metrikos_metric* metric, MPI_Comm comm, double timeout) {
  return guarded([&] {
    metric_of(metric).set_communicator(
        from_mpi(comm, timeout != 0 ? std::optional(Seconds(timeout)) : std::nullopt));
  });
}

metrikos_status metrikos_set_fortran_comm(metrikos_metric* metric, int comm, double timeout) {
  // Open MPI aborts if a handle is converted while it is not running.
  return metrikos_set_comm(metric, host_mpi_size() > 0 ? MPI_Comm_f2c(comm) : MPI_COMM_NULL,
                           timeout);
}
#else
metrikos_status metrikos_set_fortran_comm(metrikos_metric*, int, double) {
  return guarded([] { throw InputError("this build of Metrikos has no MPI"); });
}
#endif

metrikos_status metrikos_compute_per_rank(metrikos_metric* metric, int alone) {
  return guarded([&] { metric_of(metric).compute_per_rank(alone != 0); });
}

metrikos_status bindings::update(metrikos_metric* metric, metrikos_input const* inputs,
                                 std::size_t count, Language language) {
  return guarded([&] {
    std::vector<NamedArray> arrays;
    for (metrikos_input const& input : std::span(not_null(inputs, "inputs"), count)) {
      arrays.push_back({not_null(input.name, "an input's name"), array_of(input)});
    }
    not_null(metric, "the metric")->named->update(arrays, language);
  });
}

metrikos_status metrikos_update(metrikos_metric* metric, metrikos_input const* inputs,
                                size_t count) {
  return update(metric, inputs, count, Language::c);
}

metrikos_status metrikos_reset(metrikos_metric* metric) {
  return guarded([&] { metric_of(metric).reset(); });
}

metrikos_status metrikos_merge(metrikos_metric* metric, metrikos_metric const* other) {
  return guarded([&] { metric_of(metric).merge(metric_of(other)); });
}

metrikos_status metrikos_save(metrikos_metric const* metric, char const* path) {
  return guarded([&] { metric_of(metric).save(not_null(path, "the path")); });
}

metrikos_status metrikos_load(metrikos_metric* metric, char const* path) {
  return guarded([&] { metric_of(metric).load(not_null(path, "the path")); });
}

metrikos_status metrikos_compute(metrikos_metric* metric, metrikos_results* results) {
  return guarded([&] {
    not_null(metric, "the metric")->last.reset();
    Computed const& last = metric->last.emplace(metric->named->compute());
    print_new_warnings(*metric, last);
    auto const [ranks, samples] = last.results.coverage;
    if (results != nullptr) *results = {last.entries.data(), last.entries.size(), ranks, samples};
  });
}

metrikos_status metrikos_warnings(metrikos_metric const* metric, char const** lines) {
  return guarded([&] { *not_null(lines, "lines") = last_of(metric).warnings.c_str(); });
}

metrikos_status metrikos_print_warnings(metrikos_metric* metric, int prints) {
  return guarded([&] { not_null(metric, "the metric")->prints_warnings = prints != 0; });
}

metrikos_status metrikos_find(metrikos_metric const* metric, char const* name,
                              metrikos_result* result) {
  return guarded([&] {
    Computed const& last = last_of(metric);
    last.results.array(not_null(name, "the name"));  // lists the names if this is none of them
    *not_null(result, "result") =
        *std::ranges::find(last.entries, std::string_view(name), &metrikos_result::name);
  });
}

metrikos_status metrikos_value(metrikos_metric const* metric, char const* name, double* value) {
  return guarded([&] {
    Values const& values = last_of(metric).results.array(not_null(name, "the name"));
    if (!values.shape.empty()) {
      throw InputError(
          fmt::format("{} has the shape {}; read it with metrikos_find", name, values.shape));
    }
    *not_null(value, "value") = values.data[0];
  });
}
