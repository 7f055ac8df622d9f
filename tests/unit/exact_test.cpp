#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include <metrikos/metrikos.hpp>

#include "core/src/elementary.hpp"

namespace metrikos {
namespace {

double random_double(std::mt19937_64& random, int lowest, int highest) {
  int const exponent = std::uniform_int_distribution(lowest, highest)(random);
  return std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), exponent);
}

double sum_metric(std::vector<double> const& values) {
  Collection sum({"sum"});
  sum.update({.preds = values});
  return sum.compute()["sum"];
}

// The hardware rounds each single operation correctly, so it is the reference.
TEST(Exact, RoundsAsTheHardwareDoes) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20000; ++round) {
    int const reach = round % 2 == 0 ? 30 : 300;
    double const a = random_double(random, -reach, reach);
    double const b = random_double(random, -reach, reach);
    double const c = random_double(random, -reach, reach);
    ASSERT_EQ(double(Exact(a) + b), a + b);
    ASSERT_EQ(double(Exact(a) * b - c), std::fma(a, b, -c));
    ASSERT_EQ(Exact(a) / b, a / b);
    ASSERT_EQ(Exact(a) * b * c / (Exact(b) * c), a);
  }
}

TEST(Exact, OutgrowsIntegers) {
  std::mt19937_64 random(4);
  auto const any = [&] { return std::int64_t(random()) >> random() % 64; };
  for (int round = 0; round < 20000; ++round) {
    std::int64_t const a = round == 0 ? INT64_MIN : any();
    std::int64_t const b = any();
    std::int64_t const c = any();
    __extension__ __int128 const wide = a;
    ASSERT_EQ(double(Exact(a) + b), double(wide + b));
    ASSERT_EQ(double(Exact(a) * b - c), double(wide * b - c));
    ASSERT_EQ((Exact(a) - 0.5 - b).sign(), a > b ? 1 : -1);
  }
}

TEST(Exact, LetsTheLastBitDecideATie) {
  EXPECT_EQ(double(Exact(1) + 0x1p-53), 1);
  EXPECT_EQ(double(Exact(1) + 0x1p-53 + DBL_TRUE_MIN), 1 + 0x1p-52);
  EXPECT_EQ(double(Exact(1) + 0x1p-52 + 0x1p-53 - DBL_TRUE_MIN), 1 + 0x1p-52);
}

TEST(Exact, OutgrowsDoubles) {
  EXPECT_EQ(Exact(DBL_MAX) * DBL_MAX / (Exact(DBL_MAX) * 4), DBL_MAX / 4);
  EXPECT_EQ(double(Exact(DBL_MAX) * 2), infinity);
  EXPECT_EQ((Exact(INT64_MAX) - (INT64_MAX - 1)).sign(), 1);
  EXPECT_TRUE(std::isnan(Exact(1) / 0));
}

TEST(ExactSum, KeepsWhatIsLeftWhenAllElseCancels) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 60; ++round) {
    int const lowest = std::uniform_int_distribution(-1074, 1024)(random);
    int const highest = round % 4 == 0 ? 1024 : std::min(1024, lowest + round * round);
    double const left = round % 3 == 0 ? DBL_TRUE_MIN : random_double(random, -1074, 1024);
    std::vector<double> terms{left};
    for (int i = 0; i < 40 * round; ++i) {
      terms.push_back(random_double(random, lowest, highest));
      terms.push_back(-terms.back());
    }
    std::ranges::shuffle(terms, random);
    ExactSum halves[2];
    for (std::size_t i = 0; i < terms.size(); ++i) halves[i % 2] += terms[i];
    ASSERT_EQ((halves[0] += halves[1]).value(), left);
    ASSERT_EQ(sum_metric(terms), left);
  }
}

// A tile's sum is first tried at a scale that its first terms suggest.
template <class Real>
void expect_exact_at_any_scale(int lowest, int highest) {
  std::mt19937_64 random(5);
  for (int round = 0; round < 400; ++round) {
    int const usual = std::uniform_int_distribution(lowest, highest)(random);
    std::vector<Real> preds(1 + random() % 1100);
    std::vector<Real> target(preds.size());
    for (auto* const values : {&preds, &target}) {
      for (Real& value : *values) value = Real(random_double(random, usual, usual));
      int const odd = std::clamp(usual + int(random() % 90) - 60, lowest, highest);
      (*values)[random() % values->size()] = Real(random_double(random, odd, odd));
      if (round % 5 == 0) std::fill_n(values->begin(), values->size() / 2, 0);
    }
    ExactSum sums[4];
    for (std::size_t i = 0; i < preds.size(); ++i) {
      double const error = double(preds[i]) - target[i];
      sums[0] += preds[i];
      sums[1] += std::abs(error);
      sums[2] += error * error;
      sums[3] += double(preds[i]) * preds[i];
    }
    int index = 0;
    for (Term const term :
         {Term::preds, Term::absolute_error, Term::squared_error, Term::preds_squared}) {
      if (term == Term::preds_squared && sizeof(Real) > 4) break;  // its reference is rounded
      auto const left = [&](Sums const& own, Options const&) {
        return double((own[term] - sums[index].exact()).sign());
      };
      Collection metric({metric_of_sums("left", "", {term, Term::preds}, left)});
      metric.update(preds, target);
      ASSERT_EQ(metric.compute()["left"], 0) << round << ", term " << index;
      ++index;
    }
  }
}

TEST(ExactSum, LosesNoBitOfTermsThatAreOutOfScale) {
  expect_exact_at_any_scale<float>(-149, 127);
  expect_exact_at_any_scale<double>(-1074, 500);
}

TEST(ExactSum, TakesFullTilesOfTheLargestMantissa) {
  for (double const term :
       {std::nextafter(2.0, 0.0), -std::nextafter(0x1p1000, 0.0), 0x1p-1022 - DBL_TRUE_MIN}) {
    EXPECT_EQ(sum_metric(std::vector(4096, term)), 4096 * term);
  }
}

TEST(ExactSum, CarriesBeforeAWordOverflows) {
  ExactSum sum;
  sum += -0.1;
  for (int doubling = 0; doubling < 200; ++doubling) sum += ExactSum(sum);
  EXPECT_EQ(sum.value(), std::ldexp(-0.1, 200));
}

TEST(ExactSum, KeepsInfinitiesApart) {
  ExactSum sum;
  EXPECT_EQ((sum += -infinity).value(), -infinity);
  EXPECT_EQ((sum += 1).value(), -infinity);
  EXPECT_TRUE(std::isnan((sum += infinity).value()));
  EXPECT_TRUE(std::isnan((ExactSum() += std::nan("")).value()));
}

TEST(Elementary, IsWithinFourUnitsOfTheCLibrary) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 50000; ++round) {
    double const x =
        std::abs(random_double(random, round % 2 == 0 ? -1060 : -1, round % 2 == 0 ? 1024 : 2));
    ASSERT_DOUBLE_EQ(logarithm(x), std::log(x)) << x;
    ASSERT_DOUBLE_EQ(log_of_one_plus(x), std::log1p(x)) << x;
    double const y = -std::abs(random_double(random, -8, 9));
    ASSERT_DOUBLE_EQ(exp_of_negative(y), std::exp(y)) << y;
  }
  EXPECT_EQ(logarithm(1), 0);
  EXPECT_EQ(logarithm(0), -infinity);
  EXPECT_EQ(exp_of_negative(0), 1);
  EXPECT_EQ(exp_of_negative(-infinity), 0);
  EXPECT_EQ(sigmoid(infinity), 1);
}

}  // namespace
}  // namespace metrikos
