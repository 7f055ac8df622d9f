#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "tests/unit/streaming.hpp"

namespace metrikos::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

/// An array of random extents, order of axes, padding and directions, and its plain copy.
struct Strided {
  Strided(std::mt19937_64& random, Array::Extents const& shape, int values)
      : strides(shape.size()) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::int64_t size = std::int64_t(random() % 4 == 0) + 1;
    std::int64_t start = 0;
    for (std::size_t const axis : order) {
      bool const backward = random() % 4 == 0;
      strides[axis] = backward ? -size : size;
      if (backward) start += (shape[axis] - 1) * size;
      size *= shape[axis] + std::int64_t(random() % 2) * 2;
    }
    storage.assign(size, std::nanf(""));
    array = {storage.data() + start, DType::float32, shape, Memory::host, strides};
    for (std::int64_t i = 0; i < array.size(); ++i) {
      std::int64_t place = start;
      for (std::int64_t axis = std::ssize(shape) - 1, left = i; axis >= 0; left /= shape[axis--]) {
        place += left % shape[axis] * strides[axis];
      }
      plain.push_back(storage[place] = float(random() % values));
    }
  }

  Array::Extents strides;
  std::vector<float> storage;
  Reals plain;
  Array array;
};

TEST(Collection, ReadsAnyLayoutAndKeepsAnyAxis) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 200; ++round) {
    Array::Extents shape(1 + random() % 4);
    for (auto& extent : shape) extent = std::int64_t(1 + random() % 4);
    shape[random() % shape.size()] = std::int64_t(1 + random() % 700);
    auto const kept = std::int64_t(random() % shape.size());
    Strided const preds(random, shape, 100);
    Strided const target(random, shape, 100);
    Strided const weights(random, shape, 4);

    Reals expected(shape[kept]);
    auto const inner = std::reduce(shape.begin() + kept + 1, shape.end(), 1L, std::multiplies{});
    for (std::int64_t i = 0; i < preds.array.size(); ++i) {
      expected[i / inner % shape[kept]] +=
          weights.plain[i] * std::abs(preds.plain[i] - target.plain[i]);
    }
    Results const results = results_of({"l1"}, {.keep_axes = {kept}, .keep_shape = {shape[kept]}},
                                       {preds.array, target.array, weights.array});
    ASSERT_EQ(results.array("l1").data, expected) << preds.array.shape_text();
  }
}

TEST(Collection, ReadsAFewRowsOfALargeColumnMajorArray) {
  constexpr std::int64_t height = 50'000;
  Reals values(3 * height);
  std::iota(values.begin(), values.end(), 0);
  Array const rows(values.data() + 9, DType::float64, {2, 3}, Memory::host, {-2, height});
  EXPECT_THAT(results_of({"sum"}, {.keep_axes = {1}, .keep_shape = {3}}, {rows}).array("sum").data,
              ElementsAre(16, 2 * height + 16, 4 * height + 16));
}

TEST(Collection, BroadcastsOverShortRowsAsIfSpelledOut) {
  std::mt19937_64 random(9);
  std::vector<Request> const metrics{"rel_l2", "r2", "linf", "mape", "anomaly_correlation"};
  for (int round = 0; round < 60; ++round) {
    Array::Extents const shape{3, std::int64_t(2 + random() % 20),
                               std::int64_t(20 + random() % 600)};
    Inputs broadcast;
    Inputs whole;
    std::deque<Reals> arrays;
    for (int const input : {0, 1, 2, 3, 5}) {
      if (Inputs::names[input] == "weights" && round % 2 == 0) continue;
      Array::Extents own = shape;
      if (input > 1) own[random() % 3] = 1;
      Reals& few = arrays.emplace_back(own[0] * own[1] * own[2]);
      for (double& value : few) value = double(random() % 5) + (input < 2 ? 0.1 : 0);
      Reals& all = arrays.emplace_back();
      for (std::int64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
        all.push_back(
            few[(i / shape[2] / shape[1] % own[0] * own[1] + i / shape[2] % shape[1] % own[1]) *
                    own[2] +
                i % own[2]]);
      }
      broadcast[input] = shaped(few, own);
      whole[input] = all;
    }
    // With a weight of 1 the samples that a mask leaves out take another way.
    Reals const one{1};
    if (!whole.weights.given()) whole.weights = one;
    ASSERT_EQ(bits_of(results_of(metrics, {}, broadcast)), bits_of(results_of(metrics, {}, whole)))
        << round;
  }
}

TEST(Collection, FindsABadValueWithAnyTermUnlessItIsMasked) {
  for (int term = 0; term <= int(Term::greatest_target); ++term) {
    auto const formula = [term](Sums const& sums, Options const&) {
      return double(sums[Term(term)]);
    };
    Request const metric(metric_of_sums("term", "", {Term(term)}, formula));
    for (float const bad : {float(nan), -float(nan), float(infinity), -float(infinity)}) {
      for (std::size_t input = 0; input < std::min<std::size_t>(2, metric.metric.inputs.size() - 2);
           ++input) {
        std::vector values(2, std::vector(700, 3.F));
        std::vector<std::uint8_t> mask(700, 1);
        mask[2] = 0;
        values[input][600] = bad;
        Inputs const inputs{.preds = values[0], .target = values[1], .mask = mask};
        EXPECT_THAT(refusal(metric, {}, inputs),
                    HasSubstr(std::string(Inputs::names[input]) + "[600]"))
            << term;
        mask[600] = 0;
        EXPECT_TRUE(std::isfinite(results_of({metric}, {}, inputs)["term"])) << term;
      }
    }
  }
}

TEST(Collection, ScoresClassesAlikeInAnyLayout) {
  std::mt19937_64 random(8);
  std::vector<Request> const metrics{"confusion_matrix",  "top_k", "log_loss", "brier",
                                     "calibration_error", "auroc"};
  for (int round = 0; round < 12; ++round) {
    auto const classes = std::int64_t(2 + random() % (round % 3 == 0 ? 600 : 50));
    Strided const preds(random, {3, classes, 7}, 9);
    Strided const target(random, {3, 7}, int(classes));
    Options const options{.class_axis = 1, .classes = classes, .logits = true};
    ASSERT_EQ(
        bits_of(results_of(metrics, options, {preds.array, target.array})),
        bits_of(results_of(metrics, options,
                           {shaped(preds.plain, {3, classes, 7}), shaped(target.plain, {3, 7})})));
  }
}

TEST(Collection, ReadsEveryElementType) {
  auto const check = [](auto one, auto two, DType type) {
    std::vector const preds{one, two, two};
    std::vector const target{one, one, two};
    Inputs const inputs{Array(preds.data(), type, {3}), Array(target.data(), type, {3})};
    Results const results = results_of({"sum", "accuracy"}, {.classes = 3}, inputs);
    EXPECT_EQ(results["sum"], 5) << name_of(type);
    EXPECT_EQ(results["accuracy"], 2. / 3) << name_of(type);
  };
  auto const check_plain = [&](auto... ones) {
    (check(ones, decltype(ones)(2), dtype_of<decltype(ones)>()), ...);
  };
  check_plain(std::int8_t{1}, std::int16_t{1}, 1, 1L, std::uint8_t{1}, std::uint16_t{1}, 1U, 1UL,
              1.F, 1.);
  check(std::uint16_t{0x3c00}, std::uint16_t{0x4000}, DType::float16);
  check(std::uint16_t{0x3f80}, std::uint16_t{0x4000}, DType::bfloat16);
}

TEST(Collection, KeepsAxesInTheOrderGiven) {
  Reals const values{1, 2, 3, 4, 5, 6};
  Results const results = results_of({"max"}, {.keep_axes = {-1, 0}, .keep_shape = {3, 2}},
                                     {shaped(values, {2, 1, 3})});
  EXPECT_THAT(results.array("max").shape, ElementsAre(3, 2));
  EXPECT_THAT(results.array("max").data, ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(error_of([&] { results["max"]; }), HasSubstr("read it with array()"));
}

TEST(Collection, RunsAVectorOfWeightsAlongTheFirstAxis) {
  EXPECT_EQ(
      results_of({"sum"}, {},
                 {.preds = shaped({1, 2, 3, 10, 20, 30}, {2, 3}), .weights = Reals{1, 0}})["sum"],
      6);
}

TEST(Collection, TakesAxesOfLengthOneOnEitherSide) {
  Reals const values{0, 1, 1};
  EXPECT_EQ(results_of({"mse"}, {}, {shaped(values, {3, 1}), values})["mse"], 0);
  EXPECT_EQ(results_of({"accuracy"}, {}, {values, shaped(values, {3, 1})})["accuracy"], 1);
  EXPECT_EQ(results_of({"accuracy"}, {.classes = 2},
                       {shaped({1, 0, 0, 1, 1, 0}, {3, 2}), shaped(values, {3, 1})})["accuracy"],
            2. / 3);
}

TEST(Collection, GivesAMetricTheSameBitsAloneAndInCompany) {
  Reals const preds{0.1, 0.7, 0.3, 0.9};
  Reals const target{0, 1, 1, 1};
  std::vector<Request> all;
  std::vector<std::uint64_t> apart;
  for (char const* name :
       {"min", "rel_linf", "mape", "r2", "mean", "mse", "brier", "log_loss", "roc", "auroc"}) {
    all.emplace_back(name);
    for (auto const bits : bits_of(results_of({name}, {}, {preds, target}))) apart.push_back(bits);
  }
  EXPECT_EQ(bits_of(results_of(all, {}, {preds, target})), apart);
}

TEST(Collection, TakesABatchOutOfAllMetricsIfOneRefusesIt) {
  Collection metrics({"max", "mse", "spearman", "accuracy"}, {.compute_on_cpu = true});
  metrics.update(Reals{0.25, 0.75}, Reals{0, 1});
  Results const before = alone(metrics);
  EXPECT_EQ(error_of([&] { metrics.update(Reals{1, 1}, Reals{0, 2}); }),
            "target[1] is 2, and must be 0 or 1. For more classes, set classes");
  EXPECT_EQ(bits_of(alone(metrics)), bits_of(before));
}

TEST(Collection, SharesTotalsTooLargeForEachThreadToHaveItsOwn) {
  constexpr int classes = 500;
  Reals labels(40'000);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = double(i % 2);
  Results const results =
      results_of({"confusion_matrix"}, {.classes = classes}, {labels, labels, Reals{0.1}});
  EXPECT_EQ(results.array("confusion_matrix").data[classes + 1], 20'000 * 0.1);
}

TEST(Collection, CountsMoreThanTwoToThe32SamplesOfOneBatch) {
#ifndef NDEBUG
  GTEST_SKIP() << "too slow without optimisation";
#endif
  std::vector<std::int32_t> const ones(1 << 12, 1);
  Array const repeated(ones.data(), DType::int32, {(1 << 20) + 1, 1 << 12}, Memory::host, {0, 1});
  Results const results =
      results_of({"confusion_matrix"}, {.task = Task::binary}, {repeated, repeated});
  EXPECT_THAT(results.array("confusion_matrix").data, ElementsAre(0, 0, 0, 0x1p32 + 0x1p12));
}

TEST(Metrics, LeaveAbsentAndIgnoredClassesOutOfMeans) {
  EXPECT_EQ(value_of("f1", {.classes = 5}, {0, 1}, {0, 1}), 1);
  EXPECT_EQ(value_of("f1", {.classes = 5, .zero_division = 0}, {0, 1}, {0, 1}), 1);
  EXPECT_EQ(value_of("mean_iou", {.classes = 3, .ignore_index = 0}, {2, 0, 1, 2}, {0, 1, 1, 2}),
            0.75);
}

TEST(Metrics, CountThePrecisionOfAClassThatIsNeverPredictedAsZero) {
  EXPECT_EQ(value_of("precision", {.classes = 5}, {0, 0}, {0, 1}), 0.25);
  EXPECT_EQ(value_of("precision", {.average = Average::weighted, .classes = 5}, {0, 0}, {0, 1}),
            0.25);
  EXPECT_EQ(value_of("precision", {}, {0, 0}, {0, 1}), 0);
  EXPECT_EQ(value_of("precision", {.classes = 5, .zero_division = 1}, {0, 0}, {0, 1}), 0.75);
  EXPECT_EQ(value_of("precision", {.classes = 5, .zero_division = nan}, {0, 0}, {0, 1}), 0.5);
}

TEST(Metrics, TakeInAbsentAndIgnoredClassesOnRequest) {
  Options options{.average = Average::micro, .classes = 3, .ignore_index = 0};
  EXPECT_EQ(value_of("precision", options, {0, 1}, {1, 1}), 1);
  options.all_classes = true;
  EXPECT_EQ(value_of("precision", options, {0, 1}, {1, 1}), 0.5);
  EXPECT_EQ(value_of("specificity", options, {0, 1}, {1, 1}), 0.75);
}

TEST(Collection, MergesOtherMetricsOnlyIfTheyKeepTheSameStatistics) {
  Collection precision({"precision"});
  precision.update(Reals{1, 0, 0, 0}, Reals{1, 1, 1, 1});
  Collection recall({"recall"});
  recall.merge_statistics(precision);
  EXPECT_EQ(alone(recall)["recall"], 0.25);
  for (Request const& other :
       {Request("recall", {.threshold = 0.1}), Request("auroc"), Request("mse")}) {
    EXPECT_THAT(error_of([&] { Collection({other}).merge_statistics(precision); }),
                HasSubstr("does not keep"));
  }
  EXPECT_THAT(error_of([&] { Collection({"mae"}).merge_statistics(Collection({"mse"})); }),
              HasSubstr("does not keep"));
}

TEST(Metrics, WeighDistancesAcrossAbsentClasses) {
  // The distances are 0, 6 and 3. Over all nine pairs they sum to 33, and their squares to 171.
  Reals const preds{1, 7, 7};
  Reals const target{1, 1, 4};
  EXPECT_DOUBLE_EQ(
      value_of("kappa", {.classes = 300, .weighting = Weighting::linear}, preds, target),
      1 - 9. * 3 / 33);
  EXPECT_DOUBLE_EQ(
      value_of("kappa", {.classes = 300, .weighting = Weighting::quadratic}, preds, target),
      1 - 45. * 3 / 171);
}

TEST(Metrics, AreNaNWhereUndefined) {
  EXPECT_THAT(value_of("auroc", {}, {0.1, 0.2}, {1, 1}), IsNan());
  EXPECT_THAT(value_of("average_precision", {}, {0.1, 0.2}, {0, 0}), IsNan());
  EXPECT_THAT(value_of("r2", {}, {1, 2}, {0.1, 0.1}), IsNan());
  EXPECT_THAT(value_of("mcc", {}, {1, 1}, {0, 1}), IsNan());
  for (char const* name : {"mean", "min", "mse", "accuracy", "spearman"})
    EXPECT_THAT(value_of(name, {}, {}, {}), IsNan());
}

TEST(Metrics, ReachInfinityWithoutAnEpsilon) {
  EXPECT_EQ(value_of("psnr", {.data_range = 1}, {0.5}, {0.5}), infinity);
  EXPECT_EQ(value_of("mape", {}, {1, 1}, {0, 1}), infinity);
  EXPECT_EQ(value_of("mape", {}, {0, 3}, {0, 2}), 0.25);
  EXPECT_EQ(value_of("mse", {}, {1e200}, {0}), infinity);
}

TEST(Metrics, RankLargeLogitsWithoutTies) {
  EXPECT_EQ(value_of("auroc", {.logits = true}, {50, 60, 70, infinity}, {0, 1, 0, 1}), 0.75);
  EXPECT_EQ(results_of({"auroc"}, {.class_axis = 1, .classes = 2, .logits = true},
                       {shaped({0, 50, 0, 60}, {2, 2}), Reals{0, 1}})["auroc"],
            1);
}

TEST(Metrics, GiveTiesToTheLowestClassAndTheLeastRelevantDocument) {
  Reals const flat(4, 0.25);
  Results const top = results_of({"accuracy", {"top_k", {.k = 2}}}, {.classes = 4},
                                 {shaped(flat, {3, 4}, {0, 1}), Reals{0, 1, 2}});
  EXPECT_EQ(top["accuracy"], 1. / 3);
  EXPECT_EQ(top["top_k"], 2. / 3);
  EXPECT_EQ(results_of({"mrr"}, {}, {shaped(flat, {1, 4}), shaped({1, 0, 0, 0}, {1, 4})})["mrr"],
            0.25);
}

TEST(Metrics, RoundAThresholdAsFloat32ValuesWere) {
  std::vector const rain{0.7F};
  EXPECT_EQ(results_of({"pod"}, {.threshold = 0.7}, {rain, rain})["pod"], 1);
  EXPECT_EQ(results_of({"accuracy"}, {.threshold = 0.1}, {std::vector{0.1F}, Reals{0}})["accuracy"],
            1);
}

TEST(Refusals, NameTheValue) {
  Reals const two{0, 1};
  EXPECT_EQ(refusal("mse", {}, {two, Reals{0, -infinity}}),
            "target[1] is -inf, and must be a finite number");
  EXPECT_EQ(refusal("f1", {.classes = 3}, {Reals{0, 3}, two}),
            "preds[1] is 3, and must be a class from 0 to 2");
  EXPECT_THAT(refusal("f1", {.classes = 3}, {two, Reals{0.5, 1}}), HasSubstr("target[0] is 0.5"));
  EXPECT_THAT(refusal("f1", {.ignore_index = -1}, {two, std::vector{0UL, ~0UL}}),
              HasSubstr("target[1]"));
  EXPECT_THAT(refusal("f1", {}, {two, std::vector{0L, 1L << 32}}),
              HasSubstr("target[1] is 4294967296"));
  EXPECT_THAT(refusal("log_loss", {}, {Reals{0.5, -2}, two}), HasSubstr("set logits"));
  EXPECT_THAT(refusal("mean", {}, {.preds = two, .weights = Reals{1, -1}}),
              HasSubstr("weights[1] is -1"));
  EXPECT_THAT(refusal("mean", {}, {.preds = two, .mask = Reals{nan, 1}}),
              HasSubstr("mask[0] is NaN"));
  EXPECT_THAT(refusal("mrr", {}, {.preds = two, .target = two, .queries = Reals{1, 1.5}}),
              HasSubstr("queries[1] is 1.5"));
  EXPECT_THAT(refusal("log_loss", {.classes = 2, .logits = true},
                      {shaped({-infinity, -infinity}, {1, 2}), Reals{0}}),
              HasSubstr("finite for some class"));

  Reals scores(2 * 600 * 3);
  scores[1 * 1800 + 2 * 600 + 555] = nan;
  for (char const* name : {"accuracy", "top_k", "brier"}) {
    EXPECT_THAT(refusal(name, {.classes = 600},
                        {shaped(scores, {2, 600, 3}, {1800, 1, 600}), shaped(two, {2, 3}, {1, 0})}),
                HasSubstr("preds[1, 555, 2] is NaN"));
  }
}

TEST(Refusals, NameTheShapes) {
  Reals const six(6);
  Array const table = shaped(six, {2, 3});
  EXPECT_THAT(refusal("mse", {}, {table, six}), HasSubstr("target has the shape [6]"));
  EXPECT_THAT(refusal("mse", {}, {table, shaped(six, {2, 1})}), HasSubstr("calls for [2, 3]"));
  EXPECT_THAT(refusal("mse", {}, {table}), HasSubstr("target is missing"));
  EXPECT_THAT(refusal("mse", {}, {table, table, Reals(3)}),
              HasSubstr("A vector runs along the first axis"));
  EXPECT_THAT(refusal("f1", {}, {table, Reals(2)}), HasSubstr("set classes"));
  EXPECT_THAT(refusal("f1", {.classes = 4}, {table, Reals(2)}), HasSubstr("classes = 4"));
  EXPECT_THAT(refusal("r2", {}, {table, table}), HasSubstr("Set outputs to 3"));
  EXPECT_THAT(refusal("mrr", {}, {six, six}), HasSubstr("queries"));
  EXPECT_THAT(refusal("mean", {.keep_axes = {1}, .keep_shape = {4}}, {table}),
              HasSubstr("4 on axis 1"));
  EXPECT_EQ(refusal("spearman", {}, {six, six, six}), "spearman takes no weights");
}

TEST(Refusals, NameTheOption) {
  EXPECT_THAT(refusal("auc", {}), HasSubstr("auroc"));
  EXPECT_THAT(refusal("psnr", {}), HasSubstr("psnr: it needs the option data_range"));
  EXPECT_THAT(refusal("mse", {.k = 3}), HasSubstr("takes the option k"));
  EXPECT_THAT(refusal("top_k", {.classes = 3, .k = 0}), HasSubstr("k is \"0\""));
  EXPECT_THAT(refusal("histogram", {.high = 0, .low = 0}), HasSubstr("do not fit"));
  EXPECT_THAT(refusal("confusion_matrix", {.classes = 1'000'000}), HasSubstr("the limit is 2"));
  EXPECT_THAT(error_of([] { Collection({"mse", "mse"}); }), HasSubstr("label"));
  EXPECT_THAT(error_of([] { Collection({"mse"}).merge(Collection({"mae"})); }),
              HasSubstr("cannot merge"));
}

/// Stands for two ranks that hold the same, and counts how often they talk.
struct Mirror final : Transport {
  int rank() const override { return 0; }
  int size() const override { return 2; }
  Parcels exchange(Parcels outgoing, Deadline& /*deadline*/) override {
    ++exchanges;
    Parcels incoming({outgoing[0].size(), outgoing[0].size()});
    for (int rank : {0, 1}) std::ranges::copy(outgoing[0], incoming[rank].begin());
    return incoming;
  }
  int exchanges = 0;
};

TEST(Collection, ReducesInOneExchangeAfterTheRollCall) {
  Collection metrics({"sum", "max", "r2", "f1", "log_loss", {"auroc", {.thresholds = 100}}});
  metrics.update(Reals{0.25, 0.5}, Reals{0, 1});
  auto const mirror = std::make_shared<Mirror>();
  EXPECT_EQ(metrics.compute(Communicator(mirror))["sum"], 1.5);
  EXPECT_EQ(mirror->exchanges, 2);
}

TEST(RanksCollection, TellsAllOfABatchThatOneRejected) {
  Communicator const world = Communicator::world();
  Collection metric({"sum"});
  metric.update({Reals{1}});
  std::string told = error_of([&] { metric.update({Reals{5, world.rank() == 0 ? nan : 0}}); });
  if (world.size() > 1 || !Executor().on_host()) told = error_of([&] { metric.compute(world); });
  EXPECT_THAT(told, HasSubstr("must be a"));
  EXPECT_EQ(metric.compute(world)["sum"], 6 * world.size() - 5);
}

}  // namespace
}  // namespace metrikos::testing
