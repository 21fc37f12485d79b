#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace neuma {

/// Places memory at the start of a cache line, so that no vector load straddles two.
template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheAligned() = default;
  template <class Other>
  CacheAligned(const CacheAligned<Other>& /*other*/) {}
  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), alignment)); }
  void deallocate(T* memory, std::size_t /*n*/) { ::operator delete(memory, alignment); }
  bool operator==(const CacheAligned&) const = default;
};

/// A vector of floats for kernels to work on.
using Floats = std::vector<float, CacheAligned<float>>;

/// Cache-aligned memory that, if large, gets large pages where the system has them (system.cpp).
void* allocate_pages(std::size_t bytes);
void free_pages(void* memory, std::size_t bytes);

/// For weights and arenas, which every step sweeps through: large pages spare most address
/// look-ups.
template <class T>
struct PageAligned {
  using value_type = T;

  PageAligned() = default;
  template <class Other>
  PageAligned(const PageAligned<Other>& /*other*/) {}
  T* allocate(std::size_t n) { return static_cast<T*>(allocate_pages(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t n) { free_pages(memory, n * sizeof(T)); }
  bool operator==(const PageAligned&) const = default;
};

using PagedFloats = std::vector<float, PageAligned<float>>;

}  // namespace neuma
