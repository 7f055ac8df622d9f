#include "core/src/staging.hpp"

#include <metrikos/error.hpp>

#include "core/src/runtime.hpp"

namespace metrikos {

void Staging::restart(Executor executor, Executor source) {
  executor_ = executor;
  source_ = source;
  used_ = 0;
}

std::byte* Staging::next(std::size_t size) {
  if (used_ == buffers_.size()) buffers_.emplace_back(executor_.memory(), 0);
  Buffer& buffer = buffers_[used_++];
  buffer.resize(executor_, 0);
  buffer.resize(executor_, size);
  return buffer.data();
}

void Staging::bring(void* to, void const* from, Memory memory, std::size_t size) {
  if (size == 0) return;
  if (memory == Memory::host && !executor_.on_host())
    return uploader_.copy(executor_, to, from, size);
  copy_bytes(source_, to, executor_.memory(), from, memory, size);
}

Array Staging::reachable(Array const& array) {
  if (array.size() == 0 || array.memory() == executor_.memory()) return array;
  if (Executor().on_host()) {
    throw InputError("an input is in device memory, and this build of Metrikos has no GPU backend");
  }
  Index lowest = 0;
  Index highest = 0;
  int slowest = -1;
  for (int axis = 0; axis < array.rank(); ++axis) {
    (array.stride(axis) < 0 ? lowest : highest) += (array.extent(axis) - 1) * array.stride(axis);
    if (array.extent(axis) > 1 && array.stride(axis) > (slowest < 0 ? 0 : array.stride(slowest)))
      slowest = axis;
  }
  // A few rows of a large column-major array go column by column, without what lies between.
  constexpr Index wide_gap = Index{1} << 14;
  Index const step = slowest < 0 ? 0 : array.stride(slowest);
  Index pieces = slowest < 0 ? 1 : array.extent(slowest);
  if (step - (highest - lowest + 1 - (pieces - 1) * step) < wide_gap) pieces = 1;
  Index const length = highest - lowest + 1 - (pieces - 1) * step;

  auto const width = Index(size_of(array.type()));
  std::byte* const copy = next(pieces * length * width);
  for (Index piece = 0; piece < pieces; ++piece) {
    bring(copy + piece * length * width,
          static_cast<std::byte const*>(array.data()) + (lowest + piece * step) * width,
          array.memory(), length * width);
  }
  if (pieces == 1) return array.moved_to(copy - lowest * width, executor_.memory());
  Array::Extents shape;
  Array::Extents strides;
  for (int axis = 0; axis < array.rank(); ++axis) {
    shape.push_back(array.extent(axis));
    strides.push_back(axis == slowest ? length : array.stride(axis));
  }
  return {copy - lowest * width, array.type(), shape, executor_.memory(), strides};
}

}  // namespace metrikos
