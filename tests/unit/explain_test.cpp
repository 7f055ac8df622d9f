#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "tests/unit/errors.hpp"
#include "tests/unit/scenes.hpp"

namespace metrikos::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::NanSensitiveDoubleNear;

MeanAveragePrecision metric_with(DetectionOptions const& options, std::span<Scene const> scenes,
                                 Ids ids = Ids::given) {
  MeanAveragePrecision metric(options);
  add(metric, scenes, ids);
  return metric;
}

/// Every fourth detection has the class of another, and the images are in the order of their ids.
std::vector<Scene> confused_scenes(int count, int classes) {
  std::vector<Scene> scenes = make_scenes(count, classes);
  for (Scene& scene : scenes) {
    for (std::size_t i = 3; i < scene.labels.size(); i += 4) scene.labels[i] = scene.labels[i - 1];
  }
  std::ranges::sort(scenes, {}, &Scene::id);
  return scenes;
}

std::vector<Scene> drawn_from(std::vector<Scene> const& scenes, std::uint64_t seed, int replicate) {
  std::vector<Scene> drawn;
  std::vector<int> const times = times_drawn(std::ssize(scenes), seed, replicate);
  for (std::size_t i = 0; i < scenes.size(); ++i) drawn.insert(drawn.end(), times[i], scenes[i]);
  for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i].id = std::int64_t(i);
  return drawn;
}

DetectionOptions unusual_options() {
  return {.iou_thresholds = {.9, .1, .2, .3, .4, .45, .55, .6, .7, .75, .5, .8},
          .recall_points = {0.1, 0.1, 1.0 / 3, 0.5, 0.9},
          .area_ranges =
              {{"most", 500, 1e4}, {"a", 0, 0}, {"b", 0, 900}, {"c", 900, 4e3}, {"d", 4e3, 1e9}},
          .max_detections = {1, 2, 5},
          .class_groups = {{"some", {0, 6}}}};
}

TEST(Bootstrap, AReplicateIsAPlainEvaluationOfTheDrawnImages) {
  constexpr BootstrapOptions bootstrap{.replicates = 35, .seed = 7};
  for (auto const& [images, classes] : {std::pair{1, 2}, {9, 6}, {150, 1}, {250, 4}}) {
    auto const scenes = confused_scenes(images, classes);
    for (DetectionOptions options : {DetectionOptions{}, unusual_options()}) {
      options.classes = {0, 3, 6, 9, 12, 15};
      Intervals const intervals =
          metric_with(options, scenes).bootstrap(bootstrap).intervals.value();
      for (int const replicate : {0, 1, 2, 17, 31, 32, 34}) {
        SCOPED_TRACE(::testing::Message() << images << " images, replicate " << replicate);
        auto const plain = metric_with(options, drawn_from(scenes, 7, replicate)).compute();
        for (int index = 0; DetectionFigure const& figure : plain.summary) {
          EXPECT_THAT(intervals.summary_replicates(replicate, index++),
                      NanSensitiveDoubleNear(figure.value, 1e-14))
              << figure.name;
        }
        for (int index = 0; ClassFigures const& own : plain.classes) {
          EXPECT_THAT(intervals.class_replicates(replicate, index++),
                      NanSensitiveDoubleNear(own.ap, 1e-14));
        }
      }
    }
  }
}

TEST(Bootstrap, RoundsOfReplicatesFollowEachOther) {
  auto const scenes = confused_scenes(100, 300);
  auto const result = metric_with({}, scenes).bootstrap({.replicates = 700});
  for (int const replicate : {200, 450, 699}) {
    EXPECT_NEAR(result.intervals->summary_replicates(replicate, 0),
                metric_with({}, drawn_from(scenes, 0, replicate)).compute()["map"], 1e-14);
  }
}

TEST(Bootstrap, DrawsAreUniformAndIndependent) {
  constexpr int images = 20'000;
  auto const first = times_drawn(images, 0, 0);
  EXPECT_EQ(std::reduce(first.begin(), first.end()), images);
  EXPECT_NEAR(double(std::ranges::count(first, 0)) / images, std::exp(-1), 0.01);
  EXPECT_NEAR(std::reduce(first.begin(), first.begin() + images / 2), images / 2.0, 300);
  for (auto const& other : {times_drawn(images, 0, 1), times_drawn(images, 1, 0)}) {
    double const products = std::inner_product(first.begin(), first.end(), other.begin(), 0);
    EXPECT_NEAR(products / images, 1, 0.03);
  }
}

TEST(Bootstrap, AnIntervalIsOfPercentilesAroundTheValue) {
  auto const metric = metric_with({}, confused_scenes(60, 2));
  auto const result = metric.bootstrap({.replicates = 51, .confidence = 0.9});
  std::vector<double> values(51);
  for (int i = 0; i < 51; ++i) values[i] = result.intervals->summary_replicates(i, 1);
  std::ranges::sort(values);
  double const mean = std::reduce(values.begin(), values.end()) / 51;
  double const squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  Interval const interval = result.intervals->summary[1];
  EXPECT_EQ(interval.value, metric.compute()["map_50"]);
  double const shift = interval.value - values[25];
  EXPECT_NEAR(interval.low - shift, (values[2] + values[3]) / 2, 1e-14);
  EXPECT_NEAR(interval.high - shift, (values[47] + values[48]) / 2, 1e-14);
  EXPECT_NEAR(interval.standard_error, std::sqrt((squares - 51 * mean * mean) / 50), 1e-12);
}

TEST(Bootstrap, AComparisonIsPairedByImageAndLabel) {
  auto const scenes = confused_scenes(80, 3);
  auto changed = scenes;
  for (Scene& scene : changed) {
    for (std::size_t i = 0; i < scene.labels.size(); i += 3) scene.labels[i] = -4;
  }
  auto const [first, second, difference] =
      metric_with({}, scenes).compare(metric_with({}, changed), {.replicates = 40});
  auto const before = metric_with({}, drawn_from(scenes, 0, 39)).compute();
  auto const after = metric_with({}, drawn_from(changed, 0, 39)).compute();
  EXPECT_NEAR(difference.summary_replicates(39, 0), after["map"] - before["map"], 1e-14);
  EXPECT_NEAR(difference.class_replicates(39, 1), after.classes[2].ap - before.classes[1].ap,
              1e-14);
  EXPECT_EQ(difference.summary[0].value, second["map"] - first["map"]);
  EXPECT_EQ(difference.summary[0].above_zero, 0);
}

TEST(Bootstrap, OnlyWhatIsPairedCanBeCompared) {
  auto scenes = confused_scenes(20, 3);
  auto const metric = metric_with({}, scenes);
  auto const refusal = [&](MeanAveragePrecision const& other) {
    return error_of([&] { metric.compare(other, {.replicates = 2}); });
  };
  EXPECT_THAT(refusal(metric_with({}, scenes, Ids::left_out)), HasSubstr("needs their ids"));
  EXPECT_THAT(refusal(metric_with({.max_detections = {5}}, scenes)), HasSubstr("cannot compare"));
  for (Scene& scene : scenes) std::ranges::fill(scene.crowds, 1);
  EXPECT_THAT(refusal(metric_with({}, scenes)), HasSubstr("the same truths"));
  ++scenes[0].id;
  EXPECT_THAT(refusal(metric_with({}, scenes)), HasSubstr("the same images"));
}

/// Every number that `explain` and a bootstrap add to a result.
std::vector<std::uint64_t> added_bits(DetectionResult const& result) {
  std::vector<std::uint64_t> bits;
  auto const add = [&](auto... values) {
    (bits.push_back(std::bit_cast<std::uint64_t>(double(values))), ...);
  };
  Explanation const& explanation = result.explanation.value();
  for (auto const& [count, ap_lost] : explanation.errors) add(count, ap_lost);
  for (ErrorBreakdown const& errors : explanation.class_errors) {
    for (auto const& [count, ap_lost] : errors) add(count, ap_lost);
  }
  for (auto const& best : explanation.best_f1)
    add(best.score, best.f1, best.precision, best.recall);
  for (auto const& cell : explanation.confusion) add(cell.truth, cell.detected, cell.count);
  for (auto const& image : explanation.worst_images) {
    add(image.id.value_or(0), image.found, image.confused, image.missed, image.spurious);
  }
  for (auto const* part : {&result.intervals->summary, &result.intervals->classes}) {
    for (Interval const& own : *part) add(own.low, own.high, own.standard_error);
  }
  return bits;
}

TEST(Explain, ChangesNothingElseAndHasTheHeadlineCurves) {
  auto const scenes = confused_scenes(200, 4);
  for (DetectionOptions options : {DetectionOptions{}, unusual_options()}) {
    options.curves = true;
    auto const plain = metric_with(options, scenes, Ids::left_out).compute();
    options.explain.emplace();
    auto const result = metric_with(options, scenes, Ids::left_out).compute();
    EXPECT_EQ(bits_of(result), bits_of(plain));
    EXPECT_EQ(result.explanation->ap, plain["map_50"]);
    Grid<3> const& precision = result.explanation->precision;
    auto const [thresholds, points, classes] = precision.shape;
    ASSERT_EQ(thresholds * points * classes,
              plain.precision.shape[0] * plain.precision.shape[1] * 4);
    for (std::int64_t i = 0; i < thresholds * points * classes; ++i) {
      auto const [t, r, k] =
          std::array{i % thresholds, i / thresholds % points, i / thresholds / points};
      ASSERT_EQ(precision(t, r, k), plain.precision(t, r, k, 0, 2));
    }
  }
}

TEST(Explain, OfCopiesThatDifferOnlyInTheirErrorsTheSameOneCounts) {
  Scene const near{1, {{0, 0, 10, 30}}, {0.5}, {0}, {{0, 0, 10, 10}}, {0}, {0}};
  Scene far = near;
  far.boxes = {{50, 0, 60, 30}};
  auto const result_of = [](std::vector<Scene> const& scenes) {
    return metric_with({.explain = ExplainOptions{}}, scenes).bootstrap({.replicates = 1});
  };
  EXPECT_NE(added_bits(result_of({near})), added_bits(result_of({far})));
  EXPECT_EQ(added_bits(result_of({near, far})), added_bits(result_of({far, near})));
  EXPECT_THAT(result_of({near, far}).warnings.back(), HasSubstr("given more than once"));
}

TEST(RanksExplain, UnevenAndRepeatedSharesChangeNoBit) {
  Communicator const world = Communicator::world();
  DetectionOptions const options{.explain = ExplainOptions{}};
  for (auto const& [images, classes] : {std::pair{0, 1}, {1, 1}, {5, 9}, {500, 1}, {500, 30}}) {
    auto scenes = confused_scenes(images, classes);
    // Ties then span the ranks' parts.
    if (images == 1) std::ranges::fill(scenes[0].scores, 0.5);
    std::span<Scene const> const all(scenes);
    std::size_t const first = all.size() * world.rank() / (world.size() + 1);
    MeanAveragePrecision metric(options);
    metric.merge(metric_with(options, world.rank() == 1 ? all.first(0) : all.subspan(first)));
    for (int const replicates : {2, 70}) {
      EXPECT_EQ(added_bits(metric.bootstrap({replicates})),
                added_bits(metric_with(options, all).bootstrap({replicates}, Communicator::none())))
          << images << " images";
    }
  }
}

TEST(RanksExplain, RanksWithDifferentSeedsAreRefused) {
  Communicator const world = Communicator::world();
  if (world.size() == 1) GTEST_SKIP();
  MeanAveragePrecision const metric;
  EXPECT_THAT(error_of([&] { metric.bootstrap({.seed = std::uint64_t(world.rank())}); }),
              HasSubstr("the ranks disagree"));
}

}  // namespace
}  // namespace metrikos::testing
