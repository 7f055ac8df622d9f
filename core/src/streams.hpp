#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>

#include <metrikos/executor.hpp>

// For callers that have CUDA streams of their own, and no Kokkos.

namespace metrikos {

/// The GPU that kernels run on; none in a build for the host.
std::optional<int> gpu_in_use();

/// Runs kernels on `stream`, a cudaStream_t of that GPU.
Executor executor_on(void* stream);

/// The end of the work that an executor has been given so far.
class Milestone {
 public:
  explicit Milestone(Executor executor);

  bool reached() const;

 private:
  std::shared_ptr<void> event_;
};

/// Copies from the host to the GPU through pinned memory of its own, and waits only if that is
/// full. The source is free at once, even a pinned one, which CUDA would read later. Its copies
/// must be on one stream at a time.
class Uploader {
 public:
  void copy(Executor executor, void* to, void const* from, std::size_t size);

 private:
  static constexpr std::size_t half_size = std::size_t{1} << 20;

  struct Half {
    std::shared_ptr<void> pinned;
    std::optional<Milestone> drained;
  };

  std::array<Half, 2> halves_;  // the first is being filled
  [[maybe_unused]] std::size_t used_ = 0;
};

/// Kokkos makes its GPU the current one. This gives the thread its own back.
class CurrentGpuKeeper {
 public:
  CurrentGpuKeeper();
  CurrentGpuKeeper(CurrentGpuKeeper const&) = delete;
  CurrentGpuKeeper& operator=(CurrentGpuKeeper const&) = delete;
  ~CurrentGpuKeeper();

 private:
  [[maybe_unused]] int gpu_ = -1;
};

}  // namespace metrikos
