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

}  // namespace neuma
