#pragma once

#include <cstddef>

namespace neuma::nn {

enum class Reduction { sum, mean, max, min };

/// x is [outer, size, inner], and y is [outer, inner].
struct Reduced {
  Reduction reduction;
  std::size_t outer, size, inner;
  const float* x;
  float* y;
};

struct ReduceKernels {
  void (*forward)(const Reduced& reduced);
};

struct ReduceGradientKernels {
  void (*backward)(const Reduced& reduced, float* dx, const float* dy);
};

}  // namespace neuma::nn
