#pragma once

#include <deque>

#include <metrikos/array.hpp>
#include <metrikos/buffer.hpp>

#include "core/src/runtime.hpp"
#include "core/src/streams.hpp"

namespace metrikos {

/// Working memory for one update after another. It is reused, so that updates of a steady size
/// allocate nothing.
class Staging {
 public:
  /// Ends the life of all that was handed out. Inputs are ordered on `source`, and kernels run on
  /// `executor`; they differ where a GPU's tensors are scored on the host.
  void restart(Executor executor, Executor source);

  template <class T>
  T* scratch(Index count) {
    return reinterpret_cast<T*>(next(count * sizeof(T)));
  }

  /// `array` where the kernels can read it. It is copied only if it is elsewhere.
  Array reachable(Array const& array);

  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
  Span<T const> reachable(Range const& values) {
    Array const bytes(
        std::span(reinterpret_cast<char const*>(values.data()), values.size() * sizeof(T)));
    return {static_cast<T const*>(reachable(bytes).data()), Index(values.size())};
  }

  /// For values that will be gone before the kernels run.
  template <class T>
  Span<T const> copy_of(std::vector<T> const& values) {
    T* const copy = scratch<T>(std::ssize(values));
    bring(copy, values.data(), Memory::host, values.size() * sizeof(T));
    return {copy, std::ssize(values)};
  }

 private:
  std::byte* next(std::size_t size);
  void bring(void* to, void const* from, Memory memory, std::size_t size);

  Executor executor_;
  Executor source_;
  std::deque<Buffer> buffers_;
  std::size_t used_ = 0;
  Uploader uploader_;
};

}  // namespace metrikos
