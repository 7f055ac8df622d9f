// How the values of each element type are understood, in whatever floating-point mode.

#include <cfenv>
#include <cmath>
#include <random>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "core/src/precision.hpp"
#include "core/src/reader.hpp"
#include "tests/unit/scenes.hpp"
#include "tests/unit/streaming.hpp"

namespace metrikos::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

template <class T>
Array typed(std::vector<T> const& values, DType type) {
  return {values.data(), type, {std::ssize(values)}};
}

TEST(Elements, ABoolIsAnyByteButZero) {
  std::vector<std::uint8_t> const bytes{0, 255, 2, 1};
  Array const flags = typed(bytes, DType::boolean);
  Reals const plain{0, 1, 1, 1};
  std::vector<Request> const metrics{"sum", "mae", "r2", "f1", "auroc", "spearman"};
  EXPECT_EQ(bits_of(results_of(metrics, {}, {flags, flags})),
            bits_of(results_of(metrics, {}, {plain, plain})));
  EXPECT_EQ(results_of({"sum"}, {}, {.preds = plain, .weights = flags})["sum"], 3);
}

TEST(Elements, AnIntegerThatADoubleCannotHoldIsRefused) {
  constexpr std::int64_t limit = std::int64_t{1} << 53;
  for (std::int64_t const value : {limit + 1, -limit - 1, INT64_MAX}) {
    EXPECT_THAT(refusal("max", {}, {std::vector<std::int64_t>{1, value}}),
                HasSubstr("preds[1] is " + std::to_string(value) + ", which a double cannot hold"));
  }
  EXPECT_THAT(refusal("auroc", {}, {std::vector{UINT64_MAX}, Reals{1}}), HasSubstr("cannot hold"));
  EXPECT_EQ(results_of({"min"}, {}, {std::vector{limit, INT64_MIN}})["min"], -0x1p63);
}

TEST(Elements, ALabelThatItsFloatingTypeMayHaveRoundedIsRefused) {
  std::vector<std::uint16_t> const below{0x437f};  // 255 in bfloat16
  std::vector<std::uint16_t> const at{0x4380};     // 256, and also 257
  Options const options{.classes = 1000};
  EXPECT_EQ(
      results_of({"accuracy"}, options, {Reals{255}, typed(below, DType::bfloat16)})["accuracy"],
      1);
  EXPECT_THAT(refusal("accuracy", options, {Reals{256}, typed(at, DType::bfloat16)}),
              HasSubstr("target[0] is 256, where bfloat16 has no room for each whole number"));
  std::vector<float> const ids{0x1p24F};
  EXPECT_THAT(refusal("mrr", {}, {.preds = Reals{1}, .target = Reals{1}, .queries = ids}),
              HasSubstr("float32 has no room"));
}

template <class Short>
void expect_nearest_values(DType type, std::uint16_t infinity_bits) {
  for (std::uint16_t bits = 1; bits + 1 < infinity_bits; ++bits) {
    auto const own = double(Short{bits});
    auto const next = double(Short{std::uint16_t(bits + 1)});
    ASSERT_EQ(in_precision_of(type, own), own);
    ASSERT_EQ(in_precision_of(type, -own - 0.49 * (next - own)), -own);
    ASSERT_EQ(in_precision_of(type, (own + next) / 2), bits % 2 == 0 ? own : next);
  }
}

TEST(Elements, AThresholdIsRoundedToTheTypeOfTheValues) {
  expect_nearest_values<Half>(DType::float16, 0x7c00);
  expect_nearest_values<BrainFloat>(DType::bfloat16, 0x7f80);
  // Both store 0.3 as a little more, and float16 stores 0.1 as a little less.
  std::vector<std::uint16_t> const half{0x34cd};
  std::vector<std::uint16_t> const brain{0x3e9a};
  for (Array const& stored : {typed(half, DType::float16), typed(brain, DType::bfloat16)}) {
    EXPECT_EQ(results_of({"accuracy"}, {.threshold = 0.3}, {stored, Reals{0}})["accuracy"], 1);
  }
  std::vector<std::uint16_t> const tenth_and_zero{0x2e66, 0};
  Array const rain = typed(tenth_and_zero, DType::float16);
  EXPECT_EQ(results_of({"pod"}, {.threshold = 0.1}, {rain, Reals{1, 1}})["pod"], 0.5);
  EXPECT_EQ(results_of({"pod"}, {.threshold = 1e-12}, {rain, Reals{1, 1}})["pod"], 0.5);
}

TEST(Elements, AFloatAtTheEdgeOfABinIsInIt) {
  std::vector<float> const scores{0.7F, 0.65F};
  EXPECT_EQ(results_of({"auroc"}, {.thresholds = 11}, {scores, Reals{1, 0}})["auroc"], 1);
}

TEST(Elements, ANaNWithASignIsNotLostInAMaximumOfErrors) {
  for (char const* name : {"max_error", "linf", "rel_linf"}) {
    EXPECT_THAT(error_of([&] { value_of(name, {}, {1, -nan, 3}, {2, 2, 2}); }),
                HasSubstr("must be a"));
  }
}

TEST(Elements, SquaresThatUnderflowLeaveARatioUndefined) {
  for (char const* name : {"r2", "explained_variance", "pearson", "rel_l2"}) {
    for (double const scale : {1e-170, 1e-160}) {
      EXPECT_THAT(value_of(name, {}, {scale, 3 * scale, 2 * scale}, {scale, 2 * scale, 4 * scale}),
                  IsNan())
          << name;
    }
    constexpr double small = 0x1p-400;
    EXPECT_EQ(value_of(name, {}, {small, 3 * small, 2 * small}, {small, 2 * small, 4 * small}),
              value_of(name, {}, {1, 3, 2}, {1, 2, 4}));
  }
}

TEST(Elements, AggregatesAcceptWhatIsNotFiniteOnRequest) {
  auto const values_of = [](Accept accept, Reals const& values) {
    Reals all;
    for (auto const& entry :
         results_of({"sum", "mean", "min", "max"}, {.accept = accept}, {values}).entries)
      all.push_back(entry.values.data[0]);
    return all;
  };
  EXPECT_THAT(values_of(Accept::infinite, {2, infinity}),
              ElementsAre(infinity, infinity, 2, infinity));
  EXPECT_THAT(values_of(Accept::infinite, {-infinity, infinity}),
              ElementsAre(IsNan(), IsNan(), -infinity, infinity));
  for (double const bad : {nan, -nan})
    EXPECT_THAT(values_of(Accept::nan, {1, bad, 3}), ::testing::Each(IsNan()));
  EXPECT_THAT(refusal("max", {.accept = Accept::infinite}, {Reals{nan}}), HasSubstr("is NaN"));
  Collection both({"mean", "variance"}, {.accept = Accept::infinite, .compute_on_cpu = true});
  EXPECT_THAT(error_of([&] { both.update({Reals{infinity}}); }), HasSubstr("finite"));
}

std::vector<std::uint64_t> bits_of_all_families(Reals const& values, Reals const& labels,
                                                std::vector<Scene> const& scenes) {
  std::vector<std::uint16_t> const subnormal(8, 0x01f7);
  auto bits =
      bits_of(results_of({"mse", "r2", "max", "log_loss", "auroc", {"pod", {.threshold = 0}}}, {},
                         {.preds = values, .target = labels, .weights = labels}));
  for (auto const& more : {bits_of(results_of({"mean"}, {}, {typed(subnormal, DType::float16)})),
                           bits_of(metric_of(scenes).compute(Communicator::none()))}) {
    bits.insert(bits.end(), more.begin(), more.end());
  }
  return bits;
}

void on_all_threads(void (*change)()) {
#ifdef _OPENMP
#pragma omp parallel num_threads(host_threads())
#endif
  change();
}

TEST(Elements, TheCallersFloatingPointModeChangesNothingAndIsKept) {
  std::mt19937_64 random(3);
  Reals values(100'000);
  Reals labels(values.size());
  for (double& value : values) value = double(random() % 1000) / 1000;
  for (double& label : labels) label = double(random() % 2);
  auto const scenes = make_scenes(200);
  auto const expected = bits_of_all_families(values, labels, scenes);
  on_all_threads([] {
    std::fesetround(FE_UPWARD);
#ifdef __SSE__
    constexpr unsigned flush_subnormals = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_subnormals);
#endif
  });
  auto const bits = bits_of_all_families(values, labels, scenes);
  int const rounding = std::fegetround();
  on_all_threads([] { std::fesetenv(FE_DFL_ENV); });
  EXPECT_EQ(bits, expected);
  EXPECT_EQ(rounding, FE_UPWARD);
}

}  // namespace
}  // namespace metrikos::testing
