#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <metrikos/exact_sum.hpp>

#include "core/src/floating_point.hpp"

namespace metrikos {
namespace {

__extension__ using Wide = __int128;

constexpr int digit_bits = ExactSum::digit_bits;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

int sign_of(double value) { return int(value > 0) - int(value < 0); }

}  // namespace

void balance(std::span<std::int64_t> digits) {
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) {
    auto const digit = std::int32_t(digits[i]);
    digits[i + 1] += (digits[i] >> digit_bits) + std::int64_t(digit < 0);
    digits[i] = digit;
  }
}

Exact ExactSum::value_of(std::int64_t const* words) {
  bool const above = words[digit_count] != 0;
  bool const below = words[digit_count + 1] != 0;
  if (above || below) return above && below ? undefined : above ? infinity : -infinity;
  int first = 0;
  int end = digit_count;
  while (end > 0 && words[end - 1] == 0) --end;
  while (first < end && words[first] == 0) ++first;
  return {{words + first, words + end}, lowest_digit + first};
}

struct Exact::Long {
  std::vector<std::int64_t> digits;  // balanced, with no zero at either end
  int lowest = 0;
  double beyond = 0;  // an infinity or NaN, which then is the value
};

/// A view of either form as balanced digits.
class Exact::Digits {
 public:
  struct Rounded {
    double mantissa;
    int exponent;
  };

  std::span<std::int64_t const> values;
  int lowest = 0;
  double beyond = 0;

  explicit Digits(Exact const& number) {
    if (number.long_) {
      values = number.long_->digits;
      lowest = number.long_->lowest;
      beyond = number.long_->beyond;
      return;
    }
    own_[0] = number.whole_;
    balance(own_);
    values = own_;
    while (!values.empty() && values.back() == 0) values = values.first(values.size() - 1);
  }
  Digits(Digits const&) = delete;
  Digits& operator=(Digits const&) = delete;

  bool finite() const { return beyond == 0; }
  int sign() const { return sign_of(values.empty() ? beyond : double(values.back())); }
  /// A double that acts as this number does beside an infinity.
  double stand_in() const { return finite() ? sign() : beyond; }

  Rounded rounded() const {
    // Three digits hold at least 62 bits. Of the others, only the sign can still decide a tie.
    int const count = int(values.size());
    int const first = std::max(0, count - 3);
    Wide leading = 0;
    for (int i = count - 1; i >= first; --i)
      leading = leading * (Wide{1} << digit_bits) + values[i];
    int rest = 0;
    for (int i = first - 1; i >= 0 && rest == 0; --i) rest = sign_of(double(values[i]));
    return {double(2 * leading + rest), digit_bits * (lowest + first) - 1};
  }

 private:
  std::array<std::int64_t, 3> own_{};
};

Exact::Exact(std::vector<std::int64_t> digits, int lowest) {
  balance(digits);
  while (!digits.empty() && digits.back() != std::int32_t(digits.back())) {
    digits.push_back(0);
    balance(std::span(digits).last(2));
  }
  while (!digits.empty() && digits.back() == 0) digits.pop_back();
  if (digits.empty()) return;
  auto const first = std::ranges::find_if(digits, [](std::int64_t digit) { return digit != 0; });
  lowest += int(first - digits.begin());
  digits.erase(digits.begin(), first);
  long_ = std::make_shared<Long const>(Long{std::move(digits), lowest});
}

Exact::Exact(double value) {
  if (std::abs(value) < 0x1p63 && double(std::int64_t(value)) == value) {
    whole_ = std::int64_t(value);
    return;
  }
  if (!std::isfinite(value)) {
    long_ = std::make_shared<Long const>(Long{{}, 0, value});
    return;
  }
  int exponent = 0;
  auto const integer = std::int64_t(std::ldexp(std::frexp(value, &exponent), 53));
  std::vector<std::int64_t> digits(3);
  int const lowest = (exponent - 53) >> 5;
  ExactSum::split(integer, exponent - 53, [&](int word, std::int64_t digit) {
    digits[word + ExactSum::lowest_digit - lowest] = digit;
  });
  *this = {std::move(digits), lowest};
}

int Exact::sign() const { return long_ ? Digits(*this).sign() : sign_of(double(whole_)); }

Exact::operator double() const {
  if (!long_) return double(whole_);
  DefaultFloatingPoint const mode;
  Digits const own(*this);
  if (!own.finite()) return own.beyond;
  auto const [mantissa, exponent] = own.rounded();
  return std::ldexp(mantissa, exponent);
}

Exact Exact::plus(Exact const& other, int sign) const {
  Digits const a(*this);
  Digits const b(other);
  if (!a.finite() || !b.finite()) return a.stand_in() + sign * b.stand_in();
  if (b.values.empty()) return *this;
  if (a.values.empty() && sign > 0) return other;
  int const lowest = std::min(a.lowest, b.lowest);
  auto const end_of = [&](Digits const& term) {
    return term.lowest - lowest + std::ssize(term.values);
  };
  std::vector<std::int64_t> digits(std::max(end_of(a), end_of(b)));
  std::ranges::copy(a.values, digits.begin() + (a.lowest - lowest));
  for (std::size_t i = 0; i < b.values.size(); ++i)
    digits[b.lowest - lowest + i] += sign * b.values[i];
  return {std::move(digits), lowest};
}

Exact Exact::times(Exact const& other) const {
  Digits const a(*this);
  Digits const b(other);
  if (!a.finite() || !b.finite()) return a.stand_in() * b.stand_in();
  std::vector<std::int64_t> digits(a.values.size() + b.values.size());
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    for (std::size_t j = 0; j < b.values.size(); ++j) {
      std::int64_t const product = a.values[i] * b.values[j];
      digits[i + j] += product & ExactSum::digit_mask;
      digits[i + j + 1] += product >> digit_bits;
    }
  }
  return {std::move(digits), a.lowest + b.lowest};
}

double operator/(Exact const& a, Exact const& b) {
  if (b.sign() == 0) return undefined;
  auto const is_double = [](std::int64_t whole) { return std::abs(double(whole)) < 0x1p53; };
  if (Exact::both_whole(a, b) && is_double(a.whole_) && is_double(b.whole_))
    return double(a.whole_) / double(b.whole_);
  DefaultFloatingPoint const mode;
  Exact::Digits const above(a);
  Exact::Digits const below(b);
  if (!above.finite() || !below.finite()) return above.stand_in() / below.stand_in();
  auto const divisor = below.rounded();
  auto const roughly = [&](Exact::Digits const& dividend) {
    auto const [mantissa, exponent] = dividend.rounded();
    return std::ldexp(mantissa / divisor.mantissa, exponent - divisor.exponent);
  };
  // The remainder makes up for the rounding of both operands: the mean of equal values is that
  // value.
  double const quotient = roughly(above);
  return std::isfinite(quotient) ? quotient + roughly(Exact::Digits(a - b * quotient)) : quotient;
}

}  // namespace metrikos
