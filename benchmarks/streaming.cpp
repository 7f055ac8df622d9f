// Times a streaming metric on arrays in memory, for streaming_peers.py.
//
//     benchmark_streaming f1:classes=10 preds=scores.npy target=labels.npy
//
// prints the least seconds for a reset, an update and a compute. With no arguments it prints the
// bytes per second of a plain sum of integers.

#include <chrono>
#include <numeric>

#include <Kokkos_Core.hpp>
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <metrikos/metrikos.hpp>

#include "io/src/eval/dataset.hpp"
#include "io/src/eval/npy.hpp"
#include "io/src/request_text.hpp"

namespace metrikos::benchmarks {

struct PlainSum {
  std::int64_t const* values;

  KOKKOS_FUNCTION void operator()(Index i, std::int64_t& sum) const { sum += values[i]; }
};

namespace {

/// As many runs as streaming_peers.py gives the others.
double least_seconds(std::function<void()> const& work) {
  double least = std::numeric_limits<double>::infinity();
  double total = 0;
  for (int runs = 0; total < 0.03 || (runs < 5 && total < 0.5); ++runs) {
    auto const start = std::chrono::steady_clock::now();
    work();
    std::chrono::duration<double> const taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count());
    total += taken.count();
  }
  return least;
}

double plain_bandwidth() {
  require_kokkos();
  Vector<std::int64_t> const values(Executor::host(), 25'600'000);
  std::iota(values.begin(), values.end(), 0);
  Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace> const all(0, values.size());
  return double(values.size() * sizeof values[0]) / least_seconds([&] {
           std::int64_t sum = 0;
           Kokkos::parallel_reduce("plain_sum", all, PlainSum{values.data()}, sum);
           benchmark::DoNotOptimize(sum);
         });
}

double evaluation_seconds(std::string const& metric, std::vector<std::string> const& files) {
  Collection metrics({request_in(metric)}, {.compute_on_cpu = true});
  Inputs inputs;
  std::array<Buffer, Inputs::count> buffers;
  for (std::string const& setting : files) {
    auto const [name, path] = setting_in(setting);
    int const input = index_of_input(name);
    NpyFile const file{Text(path)};
    inputs[input] =
        file.read({Array::Extents(file.shape().size()), file.shape()}, buffers.at(input));
  }
  return least_seconds([&] {
    metrics.reset();
    metrics.update(Executor::host(), inputs);
    benchmark::DoNotOptimize(metrics.compute());
  });
}

}  // namespace
}  // namespace metrikos::benchmarks

int main(int argc, char** argv) {
  using namespace metrikos::benchmarks;
  fmt::print("{}\n",
             argc < 2 ? plain_bandwidth() : evaluation_seconds(argv[1], {argv + 2, argv + argc}));
}
