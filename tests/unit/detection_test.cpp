#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "tests/unit/errors.hpp"
#include "tests/unit/scenes.hpp"

namespace metrikos::testing {
namespace {

TEST(Detection, ScoresAnImageWorkedOutByHand) {
  // A false positive ranks between two hits, whose IoUs are 1 and 0.6.
  Scene scene{};
  scene.truth_boxes = {{0, 0, 10, 10}, {20, 0, 30, 10}};
  scene.truth_labels = {7, 7};
  scene.crowds = {0, 0};
  scene.boxes = {{20, 0, 26, 10}, {50, 50, 60, 60}, {0, 0, 10, 10}, {0, 0, 1, 1}};
  scene.scores = {0.7, 0.8, 0.9, 0.1};
  scene.labels = {7, 7, 7, -2};
  DetectionResult const result = metric_of({&scene, 1}).compute();

  double const both = (51 + 50 * 2.0 / 3) / 101;
  EXPECT_NEAR(result["map_50"], both, 1e-14);
  EXPECT_NEAR(result["map"], (3 * both + 7 * 51.0 / 101) / 10, 1e-14);
  EXPECT_EQ(result["mar_1"], 0.5);
  EXPECT_TRUE(std::isnan(result["map_large"]));
  EXPECT_EQ(result.stats[5], -1);
  EXPECT_EQ(result.scores(0, 100, 1, 0, 2), 0.7);
  ASSERT_EQ(result.classes.size(), 2);
  EXPECT_EQ(result.classes[0].label, -2);
  EXPECT_TRUE(std::isnan(result.classes[0].ap));
  EXPECT_EQ(result.classes[1].truths, 2);
}

TEST(Detection, IsUndefinedWithoutImages) {
  DetectionResult const result = MeanAveragePrecision({.curves = true}).compute();
  EXPECT_EQ(result.stats, std::vector<double>(12, -1));
  EXPECT_EQ(result.coverage.samples, 0);
}

TEST(Detection, BatchSizeAndOrderChangeNoBit) {
  for (Ids const ids : {Ids::given, Ids::left_out}) {
    std::vector<Scene> scenes = make_scenes(600);
    auto const expected = expected_bits(scenes, ids);
    for (std::size_t const size : {1, 7, 256}) {
      std::ranges::shuffle(scenes, std::mt19937(size));
      MeanAveragePrecision metric({.curves = true});
      for (std::size_t i = 0; i < scenes.size(); i += size) {
        add(metric, std::span(scenes).subspan(i, std::min(size, scenes.size() - i)), ids);
      }
      EXPECT_EQ(bits_of(metric.compute()), expected) << size;
    }
  }
}

TEST(Detection, MergesCopiesAndResets) {
  auto const scenes = make_scenes(90);
  MeanAveragePrecision first = metric_of(scenes, 0, 2);
  MeanAveragePrecision const copy = first;
  auto const half = bits_of(first.compute());
  first.merge(metric_of(scenes, 1, 2));
  EXPECT_EQ(bits_of(first.compute()), expected_bits(scenes));
  first.merge(first);
  EXPECT_EQ(bits_of(first.compute()), expected_bits(scenes));
  EXPECT_EQ(bits_of(copy.compute()), half);
  first.reset();
  first.reserve(100'000);
  first.merge(copy);
  EXPECT_EQ(bits_of(first.compute()), half);
  EXPECT_THAT(error_of([&] { first.merge(MeanAveragePrecision({.max_detections = {5}})); }),
              HasSubstr("max_detections=[5]"));
}

TEST(Detection, CountsARepeatedIdOnce) {
  auto const scenes = make_scenes(40);
  MeanAveragePrecision with_ids = metric_of(scenes);
  add(with_ids, std::span(scenes).first(9));
  EXPECT_EQ(bits_of(with_ids.compute()), expected_bits(scenes));
  EXPECT_TRUE(with_ids.compute().warnings.empty());

  MeanAveragePrecision without_ids = metric_of(scenes, 0, 1, Ids::left_out);
  add(without_ids, std::span(scenes).first(9), Ids::left_out);
  EXPECT_EQ(without_ids.compute().coverage.samples, 49);
}

TEST(Detection, KeepsTheSameOfTwoDifferentCopiesAndWarns) {
  auto const scenes = make_scenes(40);
  auto others = scenes;
  for (Scene& scene : others) std::ranges::reverse(scene.scores);
  MeanAveragePrecision one = metric_of(scenes);
  MeanAveragePrecision other = metric_of(others);
  add(one, others);
  add(other, scenes);
  EXPECT_EQ(bits_of(one.compute()), bits_of(other.compute()));
  EXPECT_EQ(one.compute().coverage.samples, 40);
  EXPECT_THAT(one.compute().warnings.at(0), HasSubstr("different detections"));
}

Scene const found{7, {{0, 0, 10, 10}}, {0.9}, {1}, {{0, 0, 10, 10}}, {1}, {0}};

TEST(RanksDetection, RefusesOneIdForTwoSetsOfTruths) {
  Communicator const world = Communicator::world();
  std::vector<Scene> others(4, found);
  others[0].truth_boxes[0][2] = 11;
  others[1].truth_labels = {2};
  others[2].crowds = {1};
  others[3] = {found.id, found.boxes, found.scores, found.labels, {}, {}, {}};
  for (Scene const& other : others) {
    for (bool const shared_ids : {false, true}) {
      MeanAveragePrecision metric({.shared_ids = shared_ids});
      if (world.rank() == 0) add(metric, std::array{found, found});
      if (world.rank() == world.size() - 1) add(metric, std::array{other});
      if (shared_ids) {
        EXPECT_EQ(metric.compute(world).coverage.samples, 2);
      } else {
        EXPECT_THAT(error_of([&] { metric.compute(world); }),
                    HasSubstr("id 7 was given with different truths"));
      }
    }
  }
}

TEST(Detection, TakesTheSameTruthsInAnotherOrderForARepeat) {
  auto const scenes = make_scenes(40);
  auto reversed = scenes;
  for (Scene& scene : reversed) {
    std::ranges::reverse(scene.truth_boxes);
    std::ranges::reverse(scene.truth_labels);
    std::ranges::reverse(scene.crowds);
  }
  MeanAveragePrecision metric = metric_of(scenes);
  add(metric, reversed);
  EXPECT_EQ(metric.compute().coverage.samples, 40);
}

TEST(Detection, SaysWhyThereIsNoScore) {
  auto const warnings_of = [](std::vector<Scene> const& scenes) {
    return metric_of(scenes).compute().warnings;
  };
  std::vector<Scene> odd(4, found);
  odd[0].crowds = {1};
  odd[1] = {7, {}, {}, {}, found.truth_boxes, found.truth_labels, found.crowds};
  odd[2].labels = {0};
  odd[3].boxes = {{50, 50, 60, 60}};
  EXPECT_THAT(warnings_of({found}), ::testing::IsEmpty());
  EXPECT_THAT(warnings_of({}).at(0), HasSubstr("no image counted"));
  EXPECT_THAT(warnings_of({odd[0]}).at(0), HasSubstr("each is a crowd"));
  EXPECT_THAT(warnings_of({odd[1]}).at(0), HasSubstr("no detection counts"));
  EXPECT_THAT(warnings_of({odd[2]}).at(0),
              HasSubstr("class 0 has only detections while class 1 has only truths"));
  EXPECT_THAT(warnings_of({odd[3]}).at(0), HasSubstr("no detection matches"));
}

TEST(Detection, BoxFormatsAgree) {
  auto const scenes = make_scenes(50);
  for (BoxFormat const format : {BoxFormat::xywh, BoxFormat::cxcywh}) {
    Batch batch(scenes);
    for (auto* boxes : {&batch.boxes, &batch.truth_boxes}) {
      for (auto& [x, y, right, bottom] : *boxes) {
        right -= x;
        bottom -= y;
        x += format == BoxFormat::cxcywh ? right / 2 : 0;
        y += format == BoxFormat::cxcywh ? bottom / 2 : 0;
      }
    }
    MeanAveragePrecision metric({.box_format = format, .curves = true});
    metric.update(batch.detections(), batch.truths(), batch.ids);
    EXPECT_EQ(bits_of(metric.compute()), expected_bits(scenes));
  }
}

TEST(Detection, ReadsNarrowTypes) {
  auto const scenes = make_scenes(50);
  Batch const batch(scenes);
  std::vector<std::uint16_t> halves;
  for (auto const& box : batch.boxes) {
    for (double const value : box) {
      int exponent = 0;
      double const fraction = std::frexp(value, &exponent);
      halves.push_back(value == 0 ? 0 : (exponent + 14) << 10 | (int(fraction * 2048) & 1023));
    }
  }
  std::vector<float> const scores(batch.scores.begin(), batch.scores.end());
  std::vector<std::int8_t> const labels(batch.labels.begin(), batch.labels.end());
  std::vector<std::int32_t> const offsets(batch.offsets.begin(), batch.offsets.end());
  Array const boxes(halves.data(), DType::float16, {std::ssize(scores), 4});
  MeanAveragePrecision metric({.curves = true});
  metric.update({offsets, boxes, scores, labels}, batch.truths(), batch.ids);
  EXPECT_EQ(bits_of(metric.compute()), expected_bits(scenes));
}

TEST(Detection, ABadBatchAddsNothing) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  auto const scenes = make_scenes(300);
  auto const expected = expected_bits(std::span(scenes).first(20));
  MeanAveragePrecision metric = metric_of(std::span(scenes).first(20));
  auto const refuses = [&](char const* words, auto const& damage) {
    Batch batch(scenes);
    damage(batch);
    std::string const message = error_of([&] {
      metric.update(batch.detections(), batch.truths(), batch.ids);
      metric.compute();  // where a GPU reports it
    });
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_EQ(bits_of(metric.compute()), expected) << words;
  };
  refuses("detection 5 has a NaN score", [&](Batch& b) { b.scores.back() = b.scores[5] = nan; });
  refuses("detection 9 has a box that is not finite", [&](Batch& b) { b.boxes[9][1] = nan; });
  refuses("detection 2 has a label", [](Batch& b) { b.labels[2] = std::int64_t{1} << 32; });
  refuses("truth 3 has a box of negative", [](Batch& b) { b.truth_boxes[3][2] = -1; });
  refuses("truth 4 has a box that is not finite", [&](Batch& b) { b.truth_boxes[4][0] = nan; });
  refuses("detections.scores has the shape", [](Batch& b) { b.scores.pop_back(); });
  refuses("offsets falls after image 1", [](Batch& b) { b.offsets[2] = -1; });
  refuses("the truths of 299", [](Batch& b) { b.truth_offsets.pop_back(); });
  refuses("image_ids has the shape [299]", [](Batch& b) { b.ids.pop_back(); });
  refuses("the limit is 16777215", [](Batch& b) { b.offsets.back() += 1 << 24; });
}

/// Each rank's share of the scenes: uneven, overlapping, and none for rank 1.
MeanAveragePrecision uneven_share(std::span<Scene const> scenes, Communicator const& comm) {
  std::size_t const fifth = scenes.size() / 5;
  if (comm.rank() == 0) return metric_of(comm.size() < 3 ? scenes : scenes.first(2 * fifth));
  return metric_of(comm.rank() == 1 ? scenes.first(0) : scenes.subspan(fifth));
}

TEST(RanksDetection, UnevenEmptyAndRepeatedSharesChangeNoBit) {
  Communicator const world = Communicator::world();
  for (auto const& [images, classes] : {std::pair{0, 1}, {1, 1}, {5, 9}, {900, 1}, {900, 40}}) {
    auto const scenes = make_scenes(images, classes);
    DetectionResult const result = uneven_share(scenes, world).compute();
    EXPECT_EQ(bits_of(result), expected_bits(scenes)) << images << " images";
    EXPECT_EQ(result.coverage.ranks, world.size());
  }
}

TEST(RanksDetection, EqualImagesWithoutIdsAllCount) {
  Communicator const world = Communicator::world();
  auto scenes = make_scenes(60);
  for (std::size_t i = 7; i < scenes.size(); ++i) scenes[i] = scenes[i % 7];
  EXPECT_EQ(bits_of(metric_of(scenes, world.rank(), world.size(), Ids::left_out).compute()),
            expected_bits(scenes, Ids::left_out));
}

}  // namespace
}  // namespace metrikos::testing
