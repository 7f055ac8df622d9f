#include "core/src/runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <vector>

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <metrikos/build_info.hpp>
#include <metrikos/error.hpp>

#include "core/src/cores.hpp"
#include "core/src/kernel.hpp"
#include "core/src/parse_number.hpp"

namespace metrikos {
namespace {

#ifdef METRIKOS_BACKEND_CUDA
constexpr Memory backend_memory = Memory::device;
#else
constexpr Memory backend_memory = Memory::host;
#endif

std::mutex start_mutex;
pid_t starter = 0;  // the process that started Kokkos here, if one did
pid_t const loader = getpid();
bool forked_after_start = false;

void continue_in_child() {
  if (!Kokkos::is_initialized()) return;
  forked_after_start = true;
  forgo_openmp_team();
}

[[maybe_unused]] int const fork_guard = pthread_atfork(nullptr, nullptr, continue_in_child);

/// None where the environment tells Kokkos.
std::optional<int> thread_count(Placement const& placement) {
  if (getpid() != loader) return 1;  // the parent may have used OpenMP for work of its own
  if (placement.threads) return placement.threads;
  if (environment("KOKKOS_NUM_THREADS")) return std::nullopt;
  auto const openmp_setting = environment("OMP_NUM_THREADS");
  if (!openmp_setting) return std::min(placement.cores, openmp_default_threads());
  bool const is_torchruns_default = openmp_setting == "1" && environment("TORCHELASTIC_RUN_ID");
  return is_torchruns_default ? std::optional(placement.cores) : std::nullopt;
}

int first_set(std::initializer_list<char const*> names, int otherwise) {
  for (char const* name : names) {
    if (auto const value = environment_integer(name)) return *value;
  }
  return otherwise;
}

void choose_device([[maybe_unused]] Kokkos::InitializationSettings& settings,
                   [[maybe_unused]] int local_rank) {
#ifdef METRIKOS_BACKEND_CUDA
  int devices = 0;
  cudaError_t const status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess || devices == 0) {
    throw InputError(fmt::format(
        "this build of Metrikos runs on CUDA, and no GPU is available ({}). Run it on a node "
        "with a GPU, or build with -DMETRIKOS_BACKEND=OPENMP",
        cudaGetErrorString(status)));
  }
  if (!environment("KOKKOS_DEVICE_ID") && !environment("KOKKOS_VISIBLE_DEVICES")) {
    int chosen = 0;  // any other current device is the host program's choice
    cudaGetDevice(&chosen);
    settings.set_device_id(chosen != 0 ? chosen : local_rank % devices);
  }
#endif
}

struct HostTask {
  std::function<void(Index)> const* task;
  std::exception_ptr* errors;

  void operator()(Index i) const {
    try {
      (*task)(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
};

}  // namespace

Executor::Executor() : memory_(backend_memory) {}

std::string version() { return METRIKOS_VERSION; }

std::string backend() { return backend_memory == Memory::device ? "CUDA" : HostSpace::name(); }

std::string kokkos_version() {
  return fmt::format("{}.{}.{}", KOKKOS_VERSION_MAJOR, KOKKOS_VERSION_MINOR, KOKKOS_VERSION_PATCH);
}

int host_threads() {
  require_kokkos();
  return HostSpace().concurrency();
}

std::optional<std::string> environment(char const* name) {
  char const* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> environment_integer(char const* name) {
  auto const text = environment(name);
  if (!text) return std::nullopt;
  if (auto const value = parse_number<int>(*text)) return value;
  throw InputError(fmt::format("{} is \"{}\", which is not a whole number", name, *text));
}

Placement placement_from_environment() {
  int const cores = int(allowed_cores().size());
  // torchrun's come first, since its workers inherit those of the launcher that started it.
  int const neighbours =
      first_set({"LOCAL_WORLD_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, 1);
  int const local_rank = first_set({"LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK",
                                    "PALS_LOCAL_RANKID", "SLURM_LOCALID"},
                                   0);
  return {.local_rank = local_rank, .cores = std::max(1, cores / std::max(1, neighbours))};
}

void start_kokkos(Placement const& placement) {
  std::scoped_lock const lock(start_mutex);
  if (Kokkos::is_initialized()) return;
  if (Kokkos::is_finalized()) throw Error("Metrikos was called after Kokkos was finalized");
  Kokkos::InitializationSettings settings;
  // The warning asks for OMP_PROC_BIND, which would pin the caller's main thread.
  settings.set_disable_warnings(true);
  if (auto const threads = thread_count(placement)) settings.set_num_threads(*threads);
  choose_device(settings, placement.local_rank);
  if (settings.has_num_threads()) spread_threads(settings.get_num_threads());
  int const host_programs_threads = openmp_default_threads();
  Kokkos::initialize(settings);
  set_openmp_default_threads(host_programs_threads);
  starter = getpid();
  std::atexit(stop_kokkos);
}

void stop_kokkos() {
  if (starter == getpid() && Kokkos::is_initialized()) Kokkos::finalize();
}

void require_kokkos() {
  if (backend_memory == Memory::device && forked_after_start) {
    throw Error(
        "this process was forked after Metrikos had started CUDA, which a child cannot use. Start "
        "it by spawning, or fork before making the first metric");
  }
  if (!Kokkos::is_initialized()) start_kokkos(placement_from_environment());
}

bool can_use_device() { return Kokkos::is_initialized() && !forked_after_start; }

void copy_bytes([[maybe_unused]] Executor executor, void* to, [[maybe_unused]] Memory to_memory,
                void const* from, [[maybe_unused]] Memory from_memory, std::size_t size) {
  if (size == 0) return;
#ifdef METRIKOS_BACKEND_CUDA
  if (to_memory == Memory::device || from_memory == Memory::device) {
    Kokkos::Cuda const space = device_space(executor);
    check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, space.cuda_stream()));
    if (to_memory == Memory::host) space.fence("metrikos::copy_to_host");
    return;
  }
#endif
  std::memcpy(to, from, size);
}

void zero_bytes(Executor executor, void* data, std::size_t size) {
  if (size == 0) return;
  if (executor.on_host()) {
    std::memset(data, 0, size);
  } else {
#ifdef METRIKOS_BACKEND_CUDA
    Kokkos::View<char*, Kokkos::CudaSpace> const bytes(static_cast<char*>(data), size);
    Kokkos::deep_copy(device_space(executor), bytes, 0);
#endif
  }
}

void wait_for_device() {
  if (backend_memory == Memory::device) Kokkos::fence("metrikos::wait_for_device");
}

Index task_count(Executor executor) {
  if (!executor.on_host()) return Index{1} << 16;
  int const threads = HostSpace().concurrency();
  return threads == 1 ? 1 : Index{8} * threads;
}

void run_on_host(char const* label, Index count, std::function<void(Index)> const& task) {
  std::vector<std::exception_ptr> errors(count);
  launch_on_host(label, count, HostTask{&task, errors.data()});
  for (auto const& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

Region::Region(char const* name) { Kokkos::Profiling::pushRegion(name); }

Region::~Region() { Kokkos::Profiling::popRegion(); }

}  // namespace metrikos
