#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace metrikos {

/// A binary fraction of any length, for formulas. Sums, differences and products are exact, so
/// nothing cancels or overflows before the one division that gives a result.
class Exact {
 public:
  Exact() = default;
  Exact(double value);
  template <std::integral T>
  Exact(T value) : whole_(std::int64_t(value)) {}
  /// The sum of `digits[i]` times 2^(32 (lowest + i)).
  Exact(std::vector<std::int64_t> digits, int lowest);

  /// -1, 0 or 1. NaN gives 0.
  int sign() const;
  /// The nearest double.
  explicit operator double() const;

  Exact& operator+=(Exact const& other) { return *this = *this + other; }
  friend Exact operator+(Exact const& a, Exact const& b) {
    std::int64_t sum = 0;
    bool const whole = both_whole(a, b) && !__builtin_add_overflow(a.whole_, b.whole_, &sum);
    return whole ? sum : a.plus(b, 1);
  }
  friend Exact operator-(Exact const& a, Exact const& b) {
    std::int64_t rest = 0;
    bool const whole = both_whole(a, b) && !__builtin_sub_overflow(a.whole_, b.whole_, &rest);
    return whole ? rest : a.plus(b, -1);
  }
  friend Exact operator*(Exact const& a, Exact const& b) {
    std::int64_t product = 0;
    bool const whole = both_whole(a, b) && !__builtin_mul_overflow(a.whole_, b.whole_, &product);
    return whole ? product : a.times(b);
  }
  /// Rounds to double. Division by zero is undefined, and gives NaN.
  friend double operator/(Exact const& a, Exact const& b);

 private:
  struct Long;
  class Digits;

  static bool both_whole(Exact const& a, Exact const& b) { return !a.long_ && !b.long_; }
  Exact plus(Exact const& other, int sign) const;
  Exact times(Exact const& other) const;

  // Most formulas see only counts, which need no memory of their own.
  std::int64_t whole_ = 0;
  std::shared_ptr<Long const> long_;  // if set, it is the value
};

/// Carries until all digits but the last are in [-2^31, 2^31), which is one form for each value.
void balance(std::span<std::int64_t> digits);

}  // namespace metrikos
