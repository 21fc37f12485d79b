// For the examples that measure themselves. It replaces operator new in order to count its calls,
// so only one source file of a program may include it.
#pragma once

#include <neuma/base/function_ref.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <new>
#include <vector>

namespace neuma {

inline thread_local std::size_t allocations = 0;

/// Two clocks, in seconds. The first runs on while other programs have the core.
inline double wall_time() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
inline double cpu_time() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Of one call.
struct Cost {
  double median_seconds, longest_seconds;
  std::size_t most_allocations;
};

/// Calls `work(0)` to `work(calls - 1)`.
inline Cost cost_of(std::size_t calls, double (*now)(), FunctionRef<void(std::size_t)> work) {
  std::vector<double> seconds(calls);
  std::size_t most = 0;
  for (std::size_t n = 0; n < calls; ++n) {
    allocations = 0;
    const double start = now();
    work(n);
    seconds[n] = now() - start;
    most = std::max(most, allocations);
  }
  std::sort(seconds.begin(), seconds.end());
  return {seconds[calls / 2], seconds.back(), most};
}

}  // namespace neuma

/// The address that malloc gave is kept just before the aligned memory.
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++neuma::allocations;
  std::size_t room = size + static_cast<std::size_t>(alignment);
  auto* const block = static_cast<void**>(std::malloc(sizeof(void*) + room));
  if (block == nullptr) throw std::bad_alloc();
  void* memory = block + 1;
  std::align(static_cast<std::size_t>(alignment), size, memory, room);
  static_cast<void**>(memory)[-1] = block;
  return memory;
}
void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{alignof(std::max_align_t)});
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) std::free(static_cast<void**>(memory)[-1]);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
