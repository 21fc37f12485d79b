// The part of attention that is no product: the softmax over the keys that each query sees.
#pragma once

#include <neuma/nn/kernels/matrix.h>

namespace neuma::nn {

/// q . k for a block of consecutive queries. The last query's own key is the last column.
struct Scores {
  static constexpr std::size_t most_queries = 32;

  Matrix s;  // Its rows are padded to whole vectors.
  std::size_t window;
  const float* positions;  // Of the head.
  float scale;
};

struct ScoreKernels {
  /// s = p, the softmax of scale s + position over the keys seen, and zero for the others.
  void (*softmax)(const Scores& scores);
};

struct ScoreGradientKernels {
  /// With p in `scores`, turns its gradient into that of s, and adds to that of the positions.
  void (*softmax)(const Scores& scores, float* gradient, float* d_positions);
};

}  // namespace neuma::nn
