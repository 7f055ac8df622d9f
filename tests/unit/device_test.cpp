// What `update` promises on a GPU. A build for the host skips all of it.

#include <deque>

#include <Kokkos_Core.hpp>

#include "core/src/vector.hpp"
#include "tests/unit/examples.hpp"
#include "tests/unit/scenes.hpp"

namespace metrikos::testing {
namespace {

/// As Kokkos Tools see them. Every copy to the host ends in a fence.
struct Events {
  int launches = 0;
  int fences = 0;
  int allocations = 0;
} events;

template <class Work>
Events events_of(Work const& work) {
  namespace tools = Kokkos::Tools::Experimental;
  tools::EventSet const before = tools::get_callbacks();
  tools::set_begin_parallel_for_callback(
      [](char const*, std::uint32_t, std::uint64_t*) { ++events.launches; });
  tools::set_begin_fence_callback([](char const* name, std::uint32_t, std::uint64_t*) {
    // Kokkos adds fences of its own around a kernel that a tool watches.
    events.fences += int(!std::string_view(name).starts_with("Kokkos::Tools"));
  });
  tools::set_allocate_data_callback([](Kokkos_Profiling_SpaceHandle, char const*, void const*,
                                       std::uint64_t) { ++events.allocations; });
  events = {};
  work();
  tools::set_callbacks(before);
  return events;
}

class Device : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (Executor().on_host()) GTEST_SKIP() << "this build has no GPU backend";
    require_kokkos();
  }

  /// A copy of a contiguous array.
  Array upload(Array const& array) {
    if (!array.given()) return array;
    Buffer const& copy = copies_.emplace_back(Memory::device, array.size() * size_of(array.type()));
    copy_bytes({}, copy.data(), Memory::device, array.data(), Memory::host, copy.size());
    return array.moved_to(copy.data(), Memory::device);
  }

  /// Rows grow geometrically, so the steady state is that of a second epoch.
  template <class Update>
  static void expect_only_launches(Metric& metric, Update const& update) {
    for (int batch = 0; batch < 4; ++batch) update();
    metric.reset();
    Events const steady = events_of([&] {
      for (int batch = 0; batch < 4; ++batch) update();
    });
    EXPECT_GT(steady.launches, 0);
    EXPECT_EQ(steady.fences, 0);
    EXPECT_EQ(steady.allocations, 0);
  }

 private:
  std::deque<Buffer> copies_;
};

using DeviceDetection = Device;

TEST_P(Device, OnlyLaunchesAndGivesTheBitsOfTheHost) {
  Example example(find_metric(GetParam()));
  Inputs const inputs = example.part(0, rows, true);
  Inputs uploaded;
  for (int input = 0; input < Inputs::count; ++input) uploaded[input] = upload(inputs[input]);
  Collection metric({GetParam()}, example.options);
  expect_only_launches(metric, [&] { metric.update(uploaded); });

  example.options.compute_on_cpu = true;
  Collection on_host({GetParam()}, example.options);
  for (int batch = 0; batch < 4; ++batch) on_host.update(inputs);
  EXPECT_EQ(bits_of(alone(metric)), bits_of(alone(on_host)));
}

TEST_F(DeviceDetection, OnlyLaunchesAndGivesTheBitsOfTheHost) {
  Batch const batch(make_scenes(3000));
  Detections const detections{batch.offsets, upload(batch.boxes), upload(batch.scores),
                              upload(batch.labels)};
  Truths const truths{.offsets = batch.truth_offsets,
                      .boxes = upload(batch.truth_boxes),
                      .labels = upload(batch.truth_labels),
                      .crowds = upload(batch.crowds)};
  MeanAveragePrecision metric({.curves = true});
  expect_only_launches(metric, [&] { metric.update(detections, truths); });

  MeanAveragePrecision on_host({.curves = true, .compute_on_cpu = true});
  for (int round = 0; round < 4; ++round) on_host.update(batch.detections(), batch.truths());
  EXPECT_EQ(bits_of(metric.compute(Communicator::none())),
            bits_of(on_host.compute(Communicator::none())));
}

#ifdef METRIKOS_BACKEND_CUDA
TEST(DeviceInputs, InPinnedMemoryAreFreeOnceUpdateReturns) {
  for (std::int64_t const count : {1'000, 400'001}) {
    Kokkos::View<double*, Kokkos::CudaHostPinnedSpace> const pinned("pinned", count);
    std::fill_n(pinned.data(), count, 1);
    Collection metric({"sum"});
    metric.update({Array(pinned.data(), DType::float64, {count})});
    std::fill_n(pinned.data(), count, 2);
    EXPECT_EQ(alone(metric)["sum"], count);
  }
}
#endif

INSTANTIATE_TEST_SUITE_P(Table, Device, all_rows(), by_name);

}  // namespace
}  // namespace metrikos::testing
