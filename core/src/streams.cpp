#include "core/src/streams.hpp"

#include <metrikos/error.hpp>

#include "core/src/runtime.hpp"

#ifdef METRIKOS_BACKEND_CUDA
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "core/src/kernel.hpp"

namespace metrikos {

std::optional<int> gpu_in_use() {
  require_kokkos();
  return Kokkos::Cuda().cuda_device();
}

// An instance allocates, so each stream keeps its own. None is destroyed, since that would wait for
// a stream which may be gone.
Executor executor_on(void* stream) {
  static std::mutex mutex;
  static auto& instances = *new std::map<void*, Kokkos::Cuda>;
  int const gpu = gpu_in_use().value();
  std::scoped_lock const lock(mutex);
  if (auto const found = instances.find(stream); found != instances.end()) return found->second;
  CurrentGpuKeeper const keeper;
  check_cuda(cudaSetDevice(gpu));  // the default stream belongs to whichever GPU is current
  return instances.emplace(stream, Kokkos::Cuda(static_cast<cudaStream_t>(stream))).first->second;
}

Milestone::Milestone(Executor executor) {
  if (executor.on_host()) return;
  Kokkos::Cuda const space = device_space(executor);
  CurrentGpuKeeper const keeper;
  check_cuda(cudaSetDevice(space.cuda_device()));
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  event_.reset(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, space.cuda_stream()));
}

bool Milestone::reached() const {
  return !event_ || cudaEventQuery(static_cast<cudaEvent_t>(event_.get())) != cudaErrorNotReady;
}

void Uploader::copy(Executor executor, void* to, void const* from, std::size_t size) {
  for (Half& half : halves_) {
    if (half.pinned) continue;
    void* memory = nullptr;
    check_cuda(cudaMallocHost(&memory, half_size));
    half.pinned.reset(memory, cudaFreeHost);
  }
  for (std::size_t done = 0; done < size; done += half_size) {
    std::size_t const piece = std::min(size - done, half_size);
    if (used_ + piece > half_size) {
      halves_[0].drained.emplace(executor);
      std::swap(halves_[0], halves_[1]);
      used_ = 0;
      while (halves_[0].drained && !halves_[0].drained->reached()) std::this_thread::yield();
    }
    void* const pinned = static_cast<char*>(halves_[0].pinned.get()) + used_;
    std::memcpy(pinned, static_cast<char const*>(from) + done, piece);
    copy_bytes(executor, static_cast<char*>(to) + done, Memory::device, pinned, Memory::host,
               piece);
    used_ += piece;
  }
}

CurrentGpuKeeper::CurrentGpuKeeper() {
  if (Kokkos::is_initialized() && cudaGetDevice(&gpu_) != cudaSuccess) gpu_ = -1;
}

CurrentGpuKeeper::~CurrentGpuKeeper() {
  if (gpu_ >= 0) cudaSetDevice(gpu_);
}

}  // namespace metrikos

#else

namespace metrikos {

std::optional<int> gpu_in_use() { return std::nullopt; }

Executor executor_on(void* /*stream*/) {
  throw InputError("a stream needs a build with -DMETRIKOS_BACKEND=CUDA");
}

Milestone::Milestone(Executor /*executor*/) {}

bool Milestone::reached() const { return true; }

void Uploader::copy(Executor executor, void* to, void const* from, std::size_t size) {
  copy_bytes(executor, to, Memory::device, from, Memory::host, size);
}

CurrentGpuKeeper::CurrentGpuKeeper() = default;

CurrentGpuKeeper::~CurrentGpuKeeper() = default;

}  // namespace metrikos

#endif
