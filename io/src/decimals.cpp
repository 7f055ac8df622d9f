#include "io/src/decimals.hpp"

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace metrikos {
namespace {

struct Noted {
  std::uint32_t length;
  std::uint32_t end;

  explicit Noted(double note)
      : length(std::uint32_t(bits_as<std::uint64_t>(note))),
        end(std::uint32_t(bits_as<std::uint64_t>(note) >> 32)) {}
};

/// How the tokens are written.
struct Plain {
  char const* text;
  static constexpr char mark = '.';

  static int exponent(double const* /*note*/) { return 0; }
};

struct Scaled {
  char const* text;
  char mark;
  double const* first;
  std::int8_t const* exponents;

  int exponent(double const* note) const { return exponents[note - first]; }
};

#ifdef __x86_64__
#define METRIKOS_AVX2 __attribute__((target("avx2,fma,lzcnt")))

constexpr std::uint32_t longest = 23;  // so that the power of ten is exact

constexpr auto powers_of_ten = [] {
  std::array<double, longest> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

constexpr auto window = [] {
  std::array<char, 64> bytes{};
  for (int i = 32; i < 64; ++i) bytes[i] = '\xff';
  return bytes;
}();

METRIKOS_AVX2 METRIKOS_INLINE __m256i load(char const* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<__m256i const*>(bytes));
}

/// A token of the form 123 or 123.456, without its point.
struct Digits {
  __m256i fours;  // the value of each four digits
  double divisor;
  std::uint32_t flaws;  // unless 0, the rest means nothing
};

template <class Form>
METRIKOS_AVX2 METRIKOS_INLINE Digits digits_of(Form const& form, double const* note) {
  Noted const noted(*note);
  char const* const text = form.text;
  std::uint32_t const length = lesser(noted.length, longest);
  __m256i const tail = load(text + noted.end - 32);
  std::uint32_t const after_point =
      _lzcnt_u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(tail, _mm256_set1_epi8(form.mark))));
  std::uint32_t const has_point = after_point < length ? 1 : 0;
  __m256i const joined =
      _mm256_blendv_epi8(load(text + noted.end - 33), tail, load(window.data() + after_point));
  __m256i const digits = _mm256_and_si256(_mm256_sub_epi8(joined, _mm256_set1_epi8('0')),
                                          load(window.data() + length - has_point));
  auto const strays = _mm256_movemask_epi8(_mm256_adds_epu8(digits, _mm256_set1_epi8(127 - 9)));
  __m256i const pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
  std::uint32_t const places = (after_point & -has_point) - form.exponent(note);
  bool const inexact = std::is_same_v<Form, Scaled> && places >= longest;
  return {_mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100)),
          powers_of_ten[inexact ? 0 : places],
          std::uint32_t(strays) | std::uint32_t(inexact) |
              std::uint32_t(noted.length - has_point - 1 >= longest - 1)};
}

METRIKOS_AVX2 METRIKOS_INLINE __m256 groups_of_eight(Digits const& first, Digits const& second) {
  return _mm256_castsi256_ps(_mm256_madd_epi16(_mm256_packus_epi32(first.fours, second.fours),
                                               _mm256_set1_epi32(1 << 16 | 10000)));
}

/// Four decimals, each (high * 10^8 + low) / divisor.
struct Quotients {
  __m256d high;
  __m256d low;
  __m256d divisor;
  int unusual;  // a bit for each that is not plain
};

template <class Form>
METRIKOS_AVX2 METRIKOS_INLINE Quotients quotients_of(Form const& form, double const* notes,
                                                     Index step) {
  Digits const a = digits_of(form, notes);
  Digits const b = digits_of(form, notes + step);
  Digits const c = digits_of(form, notes + 2 * step);
  Digits const d = digits_of(form, notes + 3 * step);
  __m256 const first = groups_of_eight(a, b);
  __m256 const second = groups_of_eight(c, d);
  __m256i const even = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0b10'00'10'00));
  __m256i const odd = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0b11'01'11'01));
  int unusual = 0;
  if ((a.flaws | b.flaws | c.flaws | d.flaws) != 0) [[unlikely]] {
    unusual = int(a.flaws != 0) | int(b.flaws != 0) << 1 | int(c.flaws != 0) << 2 |
              int(d.flaws != 0) << 3;
  }
  return {_mm256_fmadd_pd(_mm256_cvtepi32_pd(_mm256_castsi256_si128(odd)), _mm256_set1_pd(1e8),
                          _mm256_cvtepi32_pd(_mm256_extracti128_si256(even, 1))),
          _mm256_cvtepi32_pd(_mm256_extracti128_si256(odd, 1)),
          _mm256_setr_pd(a.divisor, b.divisor, c.divisor, d.divisor), unusual};
}

/// Rounds to the nearest doubles. Returns a bit for each that is too near a tie to tell.
METRIKOS_AVX2 METRIKOS_INLINE int round_four(Quotients const& exact, __m256d& values) {
  // The digits are exactly `whole + rest`, and a rough quotient is corrected by its remainder.
  __m256d const e8 = _mm256_set1_pd(1e8);
  __m256d const whole = _mm256_fmadd_pd(exact.high, e8, exact.low);
  __m256d const rest = _mm256_fmsub_pd(exact.high, e8, whole) + exact.low;
  __m256d const reciprocal = _mm256_set1_pd(1) / exact.divisor;
  __m256d const rough = whole * reciprocal;
  __m256d const correction = (_mm256_fnmadd_pd(rough, exact.divisor, whole) + rest) * reciprocal;
  values = _mm256_fmadd_pd(correction, _mm256_set1_pd(1 - 0x1p-40), rough);
  __m256d const bound = _mm256_fmadd_pd(correction, _mm256_set1_pd(1 + 0x1p-40), rough);
  return _mm256_movemask_pd(_mm256_cmp_pd(values, bound, _CMP_NEQ_UQ));
}

/// Settles `groups` groups of four numbers that are `step` doubles apart.
template <class Form>
METRIKOS_AVX2 void settle_fours(Form const form, PendingDecimals::Reader const& read, double* first,
                                Index groups, Index group_step, Index step) {
  // In one loop the two halves would be one chain, too long for the processor to overlap.
  std::array<Quotients, 16> tile;
  for (; groups > 0; groups -= std::ssize(tile)) {
    Index const count = std::min(groups, std::ssize(tile));
    for (Index i = 0; i < count; ++i) tile[i] = quotients_of(form, first + i * group_step, step);
    for (Index i = 0; i < count; ++i, first += group_step) {
      __m256d values;
      for (int left = round_four(tile[i], values) | tile[i].unusual; left != 0; left &= left - 1) {
        int const lane = lowest_bit(left);
        values[lane] = read(first + lane * step);
      }
      for (int lane = 0; lane < 4; ++lane) first[lane * step] = values[lane];
    }
  }
}

/// Returns how many rows it has settled.
template <class Form>
Index settle_in_bulk(Form const& form, PendingDecimals::Reader const& read, double* first,
                     Index rows, Index width, Index stride) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  if (width == 4) {
    settle_fours(form, read, first, rows, stride, 1);
    return rows;
  }
  for (Index column = 0; column < width; ++column) {
    settle_fours(form, read, first + column, rows / 4, 4 * stride, stride);
  }
  return rows / 4 * 4;
}

#endif

template <class Form>
void settle_rows([[maybe_unused]] Form const& form, PendingDecimals::Reader const& read,
                 double* first, Index rows, Index width, Index stride) {
  Index row = 0;
#ifdef __x86_64__
  row = settle_in_bulk(form, read, first, rows, width, stride);
#endif
  for (; row < rows; ++row) {
    for (double* number = first + row * stride; number < first + row * stride + width; ++number) {
      *number = read(number);
    }
  }
}

}  // namespace

std::string_view PendingDecimals::token(double note) const {
  Noted const noted(note);
  return {text_ + noted.end - noted.length, noted.length};
}

void PendingDecimals::settle(double* first, Index rows, Index width, Index stride,
                             Reader const& read) const {
  settle_rows(Plain{text_}, read, first, rows, width, stride);
}

void PendingDecimals::settle(double* first, Index count, char mark, std::int8_t const* exponents,
                             Reader const& read) const {
  settle_rows(Scaled{text_, mark, first, exponents}, read, first, count, 1, 1);
}

}  // namespace metrikos
