// How often a 95% interval holds what it should: the mean of the figure over many test sets.
// Run it as `benchmark_coverage [IMAGES [CLASSES]]`.

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "benchmarks/workload.hpp"

namespace {

using namespace metrikos;

constexpr int test_sets = 200;
constexpr int replicates = 201;

struct Trial {
  Interval interval;
  double plain_low;
  double plain_high;
};

Trial trial_of(Intervals const& intervals) {
  std::vector<double> values(replicates);
  for (int i = 0; i < replicates; ++i) values[i] = intervals.summary_replicates(i, 0);
  std::ranges::sort(values);
  return {intervals.summary[0], values[replicates / 40], values[replicates - 1 - replicates / 40]};
}

void report(char const* name, std::vector<Trial> const& trials) {
  double mean = 0;
  for (Trial const& trial : trials) mean += trial.interval.value / test_sets;
  int centred = 0;
  int plain = 0;
  for (auto const& [interval, plain_low, plain_high] : trials) {
    centred += int(interval.low <= mean && mean <= interval.high);
    plain += int(plain_low <= mean && mean <= plain_high);
  }
  fmt::print("{:10} {:.4f}: held by {} of {} intervals, and by {} of plain percentiles\n", name,
             mean, centred, test_sets, plain);
}

}  // namespace

int main(int argc, char** argv) {
  int const images = argc > 1 ? std::stoi(argv[1]) : 500;
  benchmarks::Shape const shape{.name = "coverage",
                                .images = test_sets * images,
                                .truths = 8,
                                .detections = 40,
                                .classes = argc > 2 ? std::stoi(argv[2]) : 20};
  std::vector<Trial> alone;
  std::vector<Trial> paired;
  for (int set = 0; set < test_sets; ++set) {
    benchmarks::Workload workload(shape, set, test_sets);
    MeanAveragePrecision first({.box_format = BoxFormat::xywh});
    MeanAveragePrecision second = first;
    workload.update(first, images);
    // The second detector's boxes are a little too wide.
    for (auto& box : workload.detections.boxes) box[2] *= 1.05;
    workload.update(second, images);
    DetectionComparison const comparison = first.compare(second, {.replicates = replicates});
    alone.push_back(trial_of(comparison.first.intervals.value()));
    paired.push_back(trial_of(comparison.difference));
  }
  report("AP", alone);
  report("difference", paired);
}
