#pragma once

#include <mutex>

#include <Kokkos_Core.hpp>

#include <metrikos/error.hpp>

#include "core/src/floating_point.hpp"
#include "core/src/runtime.hpp"

namespace metrikos {

#ifdef METRIKOS_BACKEND_SERIAL
using HostSpace = Kokkos::Serial;
#elif defined(METRIKOS_BACKEND_OPENMP)
using HostSpace = Kokkos::OpenMP;
#else
using HostSpace = Kokkos::DefaultHostExecutionSpace;

inline Kokkos::Cuda device_space(Executor executor) {
  auto const* instance = static_cast<Kokkos::Cuda const*>(executor.instance());
  return instance != nullptr ? *instance : Kokkos::Cuda();
}

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

/// Kokkos fills an unguarded cache on a kernel's first launch.
inline std::mutex launch_mutex;
#endif

/// Each thread of the host has a floating-point mode of its own.
template <class Kernel>
struct HostChunks {
  Kernel kernel;
  Index count;
  Index chunk;

  void operator()(Index index) const {
    DefaultFloatingPoint const mode;
    for (Index i = index * chunk, end = lesser(count, i + chunk); i < end; ++i) kernel(i);
  }
};

template <class Kernel>
void launch_on_host(char const* label, Index count, Kernel const& kernel, int chunk = 1) {
  Kokkos::RangePolicy<HostSpace, Kokkos::IndexType<Index>, Kokkos::Schedule<Kokkos::Dynamic>> range(
      0, divide_up(count, chunk));
  Kokkos::parallel_for(label, range.set_chunk_size(1), HostChunks<Kernel>{kernel, count, chunk});
}

/// Enqueues `kernel(0)` to `kernel(count - 1)`. Host threads take `chunk` indices at a time.
template <class Kernel>
void launch(char const* label, [[maybe_unused]] Executor executor, Index count,
            Kernel const& kernel, int chunk = 1) {
  if (count == 0) return;
#ifdef METRIKOS_BACKEND_CUDA
  static_assert(sizeof(Kernel) < 3900, "a kernel must fit in the arguments of its launch");
  if (!executor.on_host()) {
    Kokkos::RangePolicy<Kokkos::Cuda, Kokkos::IndexType<Index>> const range(device_space(executor),
                                                                            0, count);
    // Without the hint, a kernel above 512 bytes goes through constant memory, and its launch waits
    // for the last one that did.
    using Kokkos::Experimental::WorkItemProperty;
    std::scoped_lock const lock(launch_mutex);
    cudaGetLastError();  // an earlier call's
    Kokkos::parallel_for(
        label, Kokkos::Experimental::require(range, WorkItemProperty::HintLightWeight), kernel);
    // Only a debug build of Kokkos asks whether the kernel was launched.
    return check_cuda(cudaGetLastError());
  }
#endif
  launch_on_host(label, count, kernel, chunk);
}

/// [0, count) cut into equal, consecutive slices, one for each task.
struct Slices {
  Index count;
  Index length;

  Slices(Executor executor, Index count, Index shortest)
      : count(count), length(greater(shortest, divide_up(count, task_count(executor)))) {}

  METRIKOS_INLINE Index size() const { return divide_up(count, length); }
  METRIKOS_INLINE Index begin(Index slice) const { return slice * length; }
  METRIKOS_INLINE Index end(Index slice) const { return lesser(count, (slice + 1) * length); }
};

}  // namespace metrikos
