#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace neuma {

/// Memory that starts a cache line, so that no vector load straddles two.
void* allocate_lines(std::size_t bytes);
void free_lines(void* memory);

/// The same, but if large, it gets large pages where the system has them.
void* allocate_pages(std::size_t bytes);
void free_pages(void* memory, std::size_t bytes);

template <class T, bool paged = false>
struct CacheAligned {
  using value_type = T;
  template <class Other>
  struct rebind {  // NOLINT(readability-identifier-naming)
    using other = CacheAligned<Other, paged>;
  };

  CacheAligned() = default;
  template <class Other>
  CacheAligned(const CacheAligned<Other, paged>& /*other*/) {}
  T* allocate(std::size_t n) {
    return static_cast<T*>((paged ? allocate_pages : allocate_lines)(n * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t n) {
    paged ? free_pages(memory, n * sizeof(T)) : free_lines(memory);
  }
  bool operator==(const CacheAligned&) const = default;
};

/// A vector of floats for kernels to work on.
using Floats = std::vector<float, CacheAligned<float>>;
/// For weights and arenas, which every step sweeps through: large pages spare most address
/// look-ups.
using PagedFloats = std::vector<float, CacheAligned<float, true>>;

struct FreeLines {
  void operator()(float* memory) const { free_lines(memory); }
};
/// As aligned, but not cleared: for floats that are about to be written.
using UnsetFloats = std::unique_ptr<float, FreeLines>;
inline UnsetFloats unset_floats(std::size_t count) {
  return UnsetFloats(static_cast<float*>(allocate_lines(count * sizeof(float))));
}

}  // namespace neuma
