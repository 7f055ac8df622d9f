// Box mAP, stage by stage and as a whole. Items are detections.

#include <filesystem>

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <metrikos/coco.hpp>

#include "benchmarks/workload.hpp"
#include "io/src/coco/document.hpp"
#include "metrics/src/detection/curves.hpp"

namespace metrikos::benchmarks {
namespace {

constexpr std::size_t one_batch = std::size_t{1} << 40;

DetectionOptions options(bool curves = false) {
  return {.box_format = BoxFormat::xywh, .curves = curves};
}

/// Opens the state to the stages that `compute` would run.
struct Staged : MeanAveragePrecision {
  explicit Staged(Workload const& workload) : MeanAveragePrecision(benchmarks::options()) {
    workload.update(*this, one_batch);
  }

  detection::Ranking rank() const {
    Executor const executor = state().settled();
    return detection::rank_detections(executor, alone, state(), options(),
                                      order_keys(executor, alone, state(), SharedIds::repeats), 0);
  }
  using MeanAveragePrecision::state;
  Communicator alone = Communicator::none();
};

struct Files {
  explicit Files(Workload const& workload) {
    std::filesystem::create_directory(folder);
    workload.write_files(ground_truth, results);
  }
  ~Files() { std::filesystem::remove_all(folder); }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("metrikos-benchmark-{}", getpid());
  std::string ground_truth = folder / "gt.json";
  std::string results = folder / "dt.json";
};

void parse(benchmark::State& timer, Workload const& workload) {
  Files const files(workload);
  Communicator const alone = Communicator::none();
  for ([[maybe_unused]] auto round : timer) {
    coco::IdTable ids;
    auto const discard = [](coco::Records& records, Index /*first*/) { records.rows.resize(0); };
    coco::read_document(open_on_ranks(files.results, alone), alone,
                        {coco::Side::detections, {}, ids, {}, discard});
  }
  timer.SetBytesProcessed(timer.iterations() * Index(std::filesystem::file_size(files.results)));
}

void match(benchmark::State& timer, Workload const& workload) {
  Staged metric(workload);
  for ([[maybe_unused]] auto round : timer) {
    metric.reset();
    workload.update(metric, one_batch);
    metric.state().settled();
  }
}

void sort(benchmark::State& timer, Workload const& workload) {
  Staged const metric(workload);
  for ([[maybe_unused]] auto round : timer) benchmark::DoNotOptimize(metric.rank());
}

void accumulate(benchmark::State& timer, Workload const& workload) {
  Staged const metric(workload);
  detection::Ranking const ranking = metric.rank();
  for ([[maybe_unused]] auto round : timer) {
    Vector<double> rows(Executor(), 0);
    detection::trace_curves(Executor(), metric.alone, metric.options(),
                            detection::block_of(metric.options(), 0), ranking, rows);
    metric.state().settled();
  }
}

template <std::size_t BatchSize, bool Curves>
void in_memory(benchmark::State& timer, Workload const& workload) {
  for ([[maybe_unused]] auto round : timer) {
    MeanAveragePrecision metric(options(Curves));
    workload.update(metric, BatchSize);
    benchmark::DoNotOptimize(metric.compute());
  }
}

void from_files(benchmark::State& timer, Workload const& workload) {
  Files const files(workload);
  for ([[maybe_unused]] auto round : timer) {
    benchmark::DoNotOptimize(score_coco({files.ground_truth, {files.results}}));
  }
}

void add(char const* name, void (*stage)(benchmark::State&, Workload const&)) {
  for (Shape const& shape : shapes) {
    auto const run = [=](benchmark::State& timer) {
      Workload const workload(shape);
      stage(timer, workload);
      timer.SetItemsProcessed(timer.iterations() * std::ssize(workload.scores));
    };
    benchmark::RegisterBenchmark(fmt::format("{}/{}", shape.name, name).c_str(), run)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace
}  // namespace metrikos::benchmarks

int main(int argc, char** argv) {
  using namespace metrikos;
  using namespace metrikos::benchmarks;
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("metrikos", fmt::format("{}, {}, {} threads, Kokkos {}", version(),
                                                      backend(), host_threads(), kokkos_version()));
  add("parse", parse);
  add("match", match);
  add("sort", sort);
  add("accumulate", accumulate);
  add("in_memory", in_memory<one_batch, false>);
  add("in_memory_with_curves", in_memory<one_batch, true>);
  add("in_batches_of_16", in_memory<16, false>);
  add("from_files", from_files);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
