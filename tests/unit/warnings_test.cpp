#include "tests/unit/streaming.hpp"

namespace metrikos::testing {
namespace {

using ::testing::IsEmpty;

TEST(Warnings, SayWhyAResultIsNotFiniteOrLeavesSomethingOut) {
  struct Case {
    Request metric;
    Reals preds;
    Reals target;
    char const* reason;
  };
  std::vector<Case> const cases{
      {"mse", {}, {}, "no sample counted"},
      {"r2", {1, 2}, {3, 3}, "r2: it is undefined, since the target is constant"},
      {"pearson", {1, 1}, {3, 4}, "preds is constant"},
      {"rel_l1", {1}, {0}, "the target is 0"},
      {"mape", {1}, {0}, "it is infinite, since a target is 0"},
      {"mse", {1e200}, {0}, "overflows"},
      {{"psnr", {.data_range = 1}}, {1}, {1}, "preds equals the target"},
      {{"variance", {.ddof = 1}}, {1}, {1}, "not above ddof"},
      {"auroc", {0.2, 0.7}, {1, 1}, "class 1, which is all of the target"},
      {"pr_curve", {0.2, 0.7}, {0, 0}, "class 1, which is never in the target"},
      {"mcc", {1, 1}, {0, 1}, "preds has only one class"},
      {"kappa", {1, 1}, {1, 1}, "only one class occurs"},
      {{"far", {.threshold = 1}}, {0}, {2}, "the event is never predicted"},
      {{"precision", {.classes = 4}},
       {0, 0, 0},
       {0, 2, 3},
       "class 2, which is never predicted, and for 1 more. That counts as 0"},
      {{"recall", {.classes = 4}},
       {0, 3},
       {0, 0},
       "class 3, which is never in the target. That is NaN"},
      {{"f1", {.average = Average::none, .classes = 4}}, {0}, {0}, "do not occur"},
      {{"log_loss", {.logits = true}}, {-infinity}, {1}, "it is infinite"},
  };
  for (auto const& [metric, preds, target, reason] : cases) {
    EXPECT_THAT(results_of({metric}, {}, {preds, target}).warnings,
                ::testing::ElementsAre(HasSubstr(reason)));
  }
  Reals const scores{1, 2, 3, 4};
  EXPECT_THAT(results_of({"ndcg"}, {}, {shaped(scores, {2, 2}), shaped({0, 0, 0, 1}, {2, 2})})
                  .warnings.at(0),
              HasSubstr("1 of 2 queries have no relevant document"));
  EXPECT_THAT(
      results_of({"r2"}, {.outputs = 2}, {shaped(scores, {2, 2}), shaped({1, 5, 2, 5}, {2, 2})})
          .warnings.at(0),
      HasSubstr("for output 1, which stays out of the mean"));
}

TEST(Warnings, AreSilentWhereAllIsDefinedOrStated) {
  EXPECT_THAT(results_of({"precision", "recall"}, {.classes = 9, .zero_division = nan},
                         {Reals{0, 3}, Reals{0, 1}})
                  .warnings,
              IsEmpty());
  EXPECT_THAT(results_of({"roc", "f1", "r2"}, {}, {Reals{0.1, 0.9}, Reals{0, 1}}).warnings,
              IsEmpty());
}

}  // namespace
}  // namespace metrikos::testing
