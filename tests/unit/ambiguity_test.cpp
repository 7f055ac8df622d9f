#include <random>

#include "tests/unit/streaming.hpp"

namespace metrikos::testing {
namespace {

using ::testing::AllOf;

/// Zeros, which are good scores, labels and masks.
Array zeros(Array::Extents const& shape) {
  static Reals const zero{0};
  return shaped(zero, shape, Array::Extents(shape.size(), 0));
}

std::string answer(Collection& metrics, Inputs const& inputs) {
  return error_of([&] { metrics.update(inputs); });
}

struct Doubt {
  char const* metric;
  Options open;
  Options stated;
  Inputs ambiguous;
  Inputs clear;
  char const* message;
};

TEST(Ambiguity, IsRefusedUnlessAnOptionOrAnEarlierBatchSettlesIt) {
  std::vector<Doubt> const doubts{
      {"accuracy",
       {.classes = 4},
       {.class_axis = 1, .classes = 4},
       {zeros({2, 4, 4}), zeros({2, 4})},
       {zeros({2, 4, 5}), zeros({2, 5})},
       "axis 1 or on axis 2. Set class_axis"},
      {"top_k",
       {.classes = 4},
       {.class_axis = 1, .classes = 4},
       {zeros({4, 4}), zeros({4})},
       {zeros({5, 4}), zeros({5})},
       "axis 1 or on axis 0"},
      {"crps",
       {.members = 3},
       {.member_axis = 1, .members = 3},
       {zeros({3, 3}), zeros({3})},
       {zeros({7, 3}), zeros({7})},
       "Set member_axis"},
      {"f1",
       {.classes = 3, .task = Task::multilabel},
       {.class_axis = 1, .classes = 3, .task = Task::multilabel},
       {zeros({2, 3, 5, 3}), zeros({2, 3, 5, 3})},
       {zeros({2, 3}), zeros({2, 3})},
       "axis 1 or on axis 3"},
      {"accuracy",
       {.classes = 4},
       {.classes = 4, .one_hot = false},
       {zeros({9, 4}), zeros({9, 4})},
       {zeros({9, 5}), zeros({9, 5})},
       "set one_hot to true"},
      {"mean_iou",
       {.classes = 4},
       {.classes = 4, .one_hot = false},
       {zeros({4, 6, 6}), zeros({4, 6, 6})},
       {zeros({5, 6, 6}), zeros({5, 6, 6})},
       "axis 0 could hold the 4 classes"},
      {"log_loss",
       {},
       {.task = Task::binary},
       {zeros({9, 4}), zeros({9, 4})},
       {zeros({9, 1, 4}), zeros({9, 1, 4})},
       "Set task to multilabel"},
      {"dice",
       {},
       {.task = Task::binary},
       {zeros({2, 3, 6, 6}), zeros({2, 3, 6, 6})},
       {zeros({2, 6, 6}), zeros({2, 6, 6})},
       "axis 1 could hold classes"},
  };
  for (auto const& [name, open, stated, ambiguous, clear, message] : doubts) {
    Collection metrics({name}, open);
    EXPECT_THAT(answer(metrics, ambiguous), HasSubstr(message));
    EXPECT_EQ(alone(metrics).coverage.samples, 0);
    EXPECT_EQ(answer(metrics, clear), "no error");
    metrics.reset();
    EXPECT_EQ(answer(metrics, ambiguous), "no error");
    Collection told({name}, stated);
    EXPECT_EQ(answer(told, ambiguous), "no error");
  }
}

TEST(Ambiguity, OfAVectorIsSettledForEachInputApart) {
  Array const field = zeros({3, 5, 3});
  Collection metrics({"anomaly_correlation"});
  EXPECT_THAT(answer(metrics, {.preds = field, .target = field, .climatology = zeros({3})}),
              AllOf(HasSubstr("fits axis 0 and axis 2"), HasSubstr("[3, 1, 1] or [1, 1, 3]")));
  Array const longer = zeros({4, 5, 3});
  EXPECT_EQ(
      answer(metrics,
             {.preds = longer, .target = longer, .weights = zeros({4}), .climatology = zeros({1})}),
      "no error");
  EXPECT_EQ(answer(metrics, {.preds = field,
                             .target = field,
                             .weights = zeros({3}),
                             .climatology = zeros({1, 1, 3})}),
            "no error");
  EXPECT_THAT(
      answer(metrics, {.preds = field, .target = field, .mask = zeros({3}), .climatology = field}),
      HasSubstr("mask has the shape [3]"));
}

TEST(Ambiguity, DoesNotAriseWhereTheOtherInputsTell) {
  Collection metrics({"accuracy"}, {.classes = 4});
  EXPECT_EQ(answer(metrics, {zeros({0, 4, 4}), zeros({0, 4})}), "no error");
  EXPECT_THAT(answer(metrics, {zeros({4, 4}), zeros({4})}), HasSubstr("Set class_axis"));
  for (Inputs const& inputs :
       std::vector<Inputs>{{zeros({4, 4}), zeros({4, 1})},
                           {zeros({4}), zeros({4})},
                           {zeros({5, 4, 6, 4}), zeros({5, 6, 4})},
                           {.preds = zeros({4, 4}), .target = zeros({4}), .class_axis = 1}}) {
    Collection fresh({"accuracy"}, {.classes = 4});
    EXPECT_EQ(answer(fresh, inputs), "no error");
  }
  EXPECT_THAT(answer(metrics, {.preds = zeros({4, 4}), .target = zeros({4}), .class_axis = 0}),
              HasSubstr("are on its axis 0, and class_axis is 1"));
}

TEST(OneHot, GivesTheBitsOfItsLabels) {
  std::mt19937_64 random(5);
  std::vector<Request> const metrics{"confusion_matrix", "top_k", "log_loss", "auroc"};
  for (std::int64_t const classes : {2, 7, 40}) {
    constexpr std::int64_t outer = 3;
    constexpr std::int64_t inner = 701;
    Reals scores(outer * classes * inner);
    Reals one_hot(scores.size());
    Reals labels(outer * inner);
    for (double& score : scores) score = double(random() % 100) / 100;
    for (std::int64_t i = 0; i < outer * inner; ++i) {
      auto const label = std::int64_t(random() % classes);
      labels[i] = double(label);
      one_hot[(i / inner * classes + label) * inner + i % inner] = 1;
    }
    Array const preds = shaped(scores, {outer, classes, inner});
    EXPECT_EQ(bits_of(results_of(metrics, {.classes = classes, .ignore_index = 1, .one_hot = true},
                                 {preds, shaped(one_hot, {outer, classes, inner})})),
              bits_of(results_of(metrics, {.classes = classes, .ignore_index = 1},
                                 {preds, shaped(labels, {outer, inner})})));
  }
}

TEST(OneHot, RefusesASampleWithoutExactlyOneClass) {
  for (Reals const& target :
       {Reals{0, 1, 0, 0, 0, 0}, Reals{0, 1, 0, 1, 1, 0}, Reals{0, 1, 0, 0.9, 0.1, 0}}) {
    EXPECT_THAT(
        refusal("accuracy", {.classes = 3, .one_hot = true},
                {zeros({2, 3}), shaped(target, {2, 3})}),
        HasSubstr("target[1, 0] is the first of a sample's classes, which must be one-hot"));
  }
}

}  // namespace
}  // namespace metrikos::testing
