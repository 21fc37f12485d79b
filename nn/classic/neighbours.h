#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

struct Neighbour {
  std::uint32_t index;
  float distance;  // Euclidean.
};

/// For each query, the `count` nearest points (all, if there are fewer), as [queries, count]: the
/// nearest first, and of equally near ones the earliest. Every pair is compared, so it is exact.
std::vector<Neighbour> nearest_neighbours(const Tensor& points, const Tensor& queries,
                                          std::size_t count);

}  // namespace neuma::nn
