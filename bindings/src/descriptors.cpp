// What the Fortran module needs beyond the C interface: its arrays, as the compiler describes them.

#include <algorithm>
#include <bit>

#include <fmt/ranges.h>

#include <metrikos/collection.hpp>

#include "bindings/src/named_metric.hpp"
#include "bindings/src/status.hpp"

#include METRIKOS_FORTRAN_BINDING

using namespace metrikos;
using namespace metrikos::bindings;

namespace {

bool is_logical(int type) {
#ifdef CFI_type_Logical  // gfortran's codes, which also cover the logicals that C does not have
  return (type & CFI_type_mask) == CFI_type_Logical;
#else
  return type == CFI_type_Bool;
#endif
}

bool is_integer(int type) {
#ifdef CFI_type_Logical
  return (type & CFI_type_mask) == CFI_type_Integer;
#else
  constexpr std::array<int, 7> types{CFI_type_int8_t,       CFI_type_int16_t, CFI_type_int32_t,
                                     CFI_type_int64_t,      CFI_type_int,     CFI_type_long,
                                     CFI_type_int_least32_t};
  return std::ranges::count(types, type) > 0;
#endif
}

int type_of(std::string_view name, CFI_cdesc_t const& array) {
  if (array.type == CFI_type_float) return METRIKOS_FLOAT32;
  if (array.type == CFI_type_double) return METRIKOS_FLOAT64;
  // Whether a compiler's truth is 1 or -1, the first byte shows it.
  static_assert(std::endian::native == std::endian::little);
  if (is_logical(array.type) && array.elem_len <= 8) return METRIKOS_BOOL;
  if (is_integer(array.type) && array.elem_len <= 8) {
    return METRIKOS_INT8 + std::countr_zero(array.elem_len);
  }
  throw InputError(
      fmt::format("the input {} must be real, integer or logical, of at most 64 bits", name));
}

struct Axes {
  std::array<std::int64_t, CFI_MAX_RANK> shape;
  std::array<std::int64_t, CFI_MAX_RANK> strides;
};

metrikos_input input_of(std::string_view name, CFI_cdesc_t const& array, Axes& axes) {
  int const type = type_of(name, array);
  auto const element = type == METRIKOS_BOOL ? 1 : std::int64_t(array.elem_len);
  for (int axis = 0; axis < array.rank; ++axis) {
    CFI_dim_t const& dimension = array.dim[axis];
    if (dimension.sm % element != 0) {
      throw InputError(fmt::format("the elements of the input {} are not aligned", name));
    }
    if (dimension.extent == -1 && axis + 1 == array.rank) {
      throw InputError(fmt::format(
          "the last axis of the input {} has no known extent. Pass a section with its bounds",
          name));
    }
    // gfortran gives an empty section a negative extent if its bounds cross.
    axes.shape[axis] = std::max<std::int64_t>(dimension.extent, 0);
    axes.strides[axis] = dimension.sm / element;
  }
  return {name.data(),       array.base_addr,     type, array.rank,
          axes.shape.data(), axes.strides.data(), 0};
}

}  // namespace

/// An array that is absent is null.
extern "C" metrikos_status metrikos_fortran_update(
    metrikos_metric* metric, CFI_cdesc_t const* preds, CFI_cdesc_t const* target,
    CFI_cdesc_t const* weights, CFI_cdesc_t const* mask, CFI_cdesc_t const* queries,
    CFI_cdesc_t const* climatology) {
  std::array const arrays{preds, target, weights, mask, queries, climatology};
  static_assert(std::tuple_size_v<decltype(arrays)> == Inputs::count);
  std::array<Axes, Inputs::count> axes;
  std::array<metrikos_input, Inputs::count> inputs;
  std::size_t count = 0;
  metrikos_status const status = guarded([&] {
    for (int i = 0; i < Inputs::count; ++i) {
      if (arrays[i] != nullptr) inputs[count++] = input_of(Inputs::names[i], *arrays[i], axes[i]);
    }
  });
  return status != METRIKOS_OK ? status : update(metric, inputs.data(), count, Language::fortran);
}

/// As metrikos_find, for a result that must have `rank` axes.
extern "C" metrikos_status metrikos_fortran_find(metrikos_metric const* metric, char const* name,
                                                 int rank, metrikos_result* result) {
  metrikos_status const status = metrikos_find(metric, name, result);
  if (status != METRIKOS_OK || result->rank == rank) return status;
  return guarded([&] {
    throw InputError(
        fmt::format("{} has the shape ({}), and cannot be read into a variable of rank {}", name,
                    fmt::join(std::span(result->shape, result->rank), ", "), rank));
  });
}
