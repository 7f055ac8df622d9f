#include <algorithm>
#include <cstdlib>
#include <new>

#include <sys/mman.h>

#include <metrikos/buffer.hpp>
#include <metrikos/error.hpp>

#include "core/src/kernel.hpp"

namespace metrikos {
namespace {

// First touch of a 4 KiB page costs more than the kernels spend on the data in it. Large host
// buffers are therefore mapped as huge pages, which also lets them grow without a copy.
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t smallest_mapped = huge_page + huge_page / 2;

bool is_mapped(Memory memory, std::size_t capacity) {
  return memory == Memory::host && capacity >= smallest_mapped;
}

std::size_t capacity_for(Memory memory, std::size_t size) {
  return is_mapped(memory, size) ? (size + huge_page - 1) / huge_page * huge_page : size;
}

std::byte* as_huge_pages(void* pages, std::size_t capacity) {
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, capacity, MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages);
}

std::byte* on_heap(std::byte* earlier, std::size_t capacity) {
  void* const block = std::realloc(earlier, capacity);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(block);
}

std::byte* allocate(Memory memory, std::size_t capacity) {
  if (is_mapped(memory, capacity)) {
    return as_huge_pages(
        mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        capacity);
  }
  if (memory == Memory::host) return on_heap(nullptr, capacity);
#ifdef METRIKOS_BACKEND_CUDA
  try {
    return static_cast<std::byte*>(Kokkos::CudaSpace().allocate("metrikos::buffer", capacity));
  } catch (std::runtime_error const&) {
    throw std::bad_alloc();
  }
#else
  throw InputError("device memory needs a build with -DMETRIKOS_BACKEND=CUDA");
#endif
}

}  // namespace

Buffer::Buffer(Memory memory, std::size_t size)
    : size_(size), capacity_(capacity_for(memory, size)), memory_(memory) {
  if (size > 0) data_ = allocate(memory, capacity_);
}

Buffer::~Buffer() {
  if (is_mapped(memory_, capacity_)) {
    munmap(data_, capacity_);
  } else if (memory_ == Memory::host) {
    std::free(data_);
  } else {
#ifdef METRIKOS_BACKEND_CUDA
    if (data_ != nullptr && can_use_device()) {
      Kokkos::CudaSpace().deallocate("metrikos::buffer", data_, capacity_);
    }
#endif
  }
}

void Buffer::reserve(Executor executor, std::size_t size) {
  if (size > capacity_) grow(executor, size);
  if (!is_mapped(memory_, capacity_)) return;
  // Threads that fill rows side by side would all wait for each page. Here each takes its own.
  Index const first = divide_up(Index(size_), huge_page);
  run_on_host("metrikos::buffer::touch",
              std::max<Index>(divide_up(Index(size), huge_page) - first, 0),
              [&](Index page) { data_[(first + page) * huge_page] = {}; });
}

void Buffer::grow(Executor executor, std::size_t size) {
  std::size_t const capacity = capacity_for(memory_, std::max(size, 2 * capacity_));
  if (is_mapped(memory_, capacity_)) {
    data_ = as_huge_pages(mremap(data_, capacity_, capacity, MREMAP_MAYMOVE), capacity);
  } else if (memory_ == Memory::host && !is_mapped(memory_, capacity)) {
    data_ = on_heap(data_, capacity);
  } else {
    Buffer larger(memory_, capacity);
    copy_bytes(executor, larger.data_, memory_, data_, memory_, size_);
    larger.size_ = size_;
    swap(larger);
  }
  capacity_ = capacity;
}

}  // namespace metrikos
