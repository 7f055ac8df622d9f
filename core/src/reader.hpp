#pragma once

#include <limits>

#include <metrikos/array.hpp>

#include "core/src/portable.hpp"

namespace metrikos {

/// Any byte but 0 is true. Pillow's masks hold 255, and Intel Fortran's logicals -1.
struct Boolean {
  std::uint8_t byte;

  METRIKOS_INLINE explicit operator double() const { return byte != 0 ? 1 : 0; }
};

struct Half {
  std::uint16_t bits;

  METRIKOS_INLINE explicit operator double() const {
    std::uint32_t const magnitude = std::uint32_t(bits & 0x7fff) << 13;
    // Scaling moves the exponent's bias, and normalises subnormals on the way.
    auto const finite = bits_as<std::uint32_t>(bits_as<float>(magnitude) * 0x1p112F);
    std::uint32_t const widened = (bits & 0x7c00) == 0x7c00 ? magnitude | 0x7f800000 : finite;
    return bits_as<float>(widened | std::uint32_t(bits & 0x8000) << 16);
  }
};

struct BrainFloat {
  std::uint16_t bits;

  METRIKOS_INLINE explicit operator double() const {
    return bits_as<float>(std::uint32_t(bits) << 16);
  }
};

/// Calls `use` with `data` as a pointer to its element type.
template <class Use>
METRIKOS_INLINE auto with_elements(DType type, void const* data, Use const& use) {
  switch (type) {
    case DType::boolean:
      return use(static_cast<Boolean const*>(data));
    case DType::uint8:
      return use(static_cast<std::uint8_t const*>(data));
    case DType::uint16:
      return use(static_cast<std::uint16_t const*>(data));
    case DType::uint32:
      return use(static_cast<std::uint32_t const*>(data));
    case DType::uint64:
      return use(static_cast<std::uint64_t const*>(data));
    case DType::int8:
      return use(static_cast<std::int8_t const*>(data));
    case DType::int16:
      return use(static_cast<std::int16_t const*>(data));
    case DType::int32:
      return use(static_cast<std::int32_t const*>(data));
    case DType::int64:
      return use(static_cast<std::int64_t const*>(data));
    case DType::float16:
      return use(static_cast<Half const*>(data));
    case DType::bfloat16:
      return use(static_cast<BrainFloat const*>(data));
    case DType::float32:
      return use(static_cast<float const*>(data));
    default:
      return use(static_cast<double const*>(data));
  }
}

/// From this magnitude on, a floating type skips whole numbers. A label or id there may be the
/// rounding of another, as bfloat16 turns the classes 256 and 257 into one.
template <class Real>
inline constexpr double whole_limit = std::is_same_v<Real, BrainFloat> ? 0x1p8
                                      : std::is_same_v<Real, Half>     ? 0x1p11
                                      : std::is_same_v<Real, float>    ? 0x1p24
                                                                       : 0x1p53;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::int64_t not_an_integer = std::numeric_limits<std::int64_t>::min();

/// A value that would change becomes `not_a_number` or `not_an_integer`, which checks then refuse.
template <class To, class From>
METRIKOS_INLINE To convert(From value) {
  if constexpr (std::is_same_v<From, Boolean>) {
    return To(int(value.byte != 0));
  } else if constexpr (std::is_floating_point_v<To>) {
    auto const real = double(value);
    if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
      constexpr double beyond = std::is_signed_v<From> ? 0x1p63 : 0x1p64;
      if (real >= beyond || From(real) != value) return To(not_a_number);
    }
    return To(real);
  } else if constexpr (std::is_integral_v<From>) {
    return To(value);
  } else {
    auto const real = double(value);
    bool const fits = real > -whole_limit<From> && real < whole_limit<From>;
    return fits && double(std::int64_t(real)) == real ? std::int64_t(real) : not_an_integer;
  }
}

/// Reads rows of an Array of any element type in a kernel, as doubles or 64-bit integers.
struct Reader {
  void const* data = nullptr;
  DType type = DType::float64;
  Index row_stride = 0;
  Index column_stride = 0;

  Reader() = default;
  /// A flat array is taken as rows of `width` values.
  explicit Reader(Array const& array, Index width = 1)
      : data(array.data()),
        type(array.type()),
        row_stride(array.rank() == 1 ? width * array.stride(0) : array.stride(0)),
        column_stride(array.rank() == 1 ? array.stride(0) : array.stride(1)) {}

  METRIKOS_INLINE bool given() const { return data != nullptr; }

  /// Reads `count` rows of `Width` values with one dispatch on the element type.
  template <int Width = 1, class T>
  METRIKOS_INLINE void read(Index first, Index count, T* out) const {
    with_elements(type, data, Copy<T, Width>{*this, first, count, out});
  }

  template <class T>
  METRIKOS_INLINE T at(Index row) const {
    T value;
    read(row, 1, &value);
    return value;
  }

 private:
  template <class T, int Width>
  struct Copy {
    Reader const& reader;
    Index first;
    Index count;
    T* out;

    template <class From>
    METRIKOS_INLINE void operator()(From const* values) const {
      Index const rows = count;
      Index const row_step = reader.row_stride;
      Index const column_step = reader.column_stride;
      From const* const start = values + first * row_step;
      for (Index row = 0; row < rows; ++row) {
        for (int column = 0; column < Width; ++column) {
          out[row * Width + column] = convert<T>(start[row * row_step + column * column_step]);
        }
      }
    }
  };
};

}  // namespace metrikos
