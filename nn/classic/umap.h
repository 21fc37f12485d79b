// McInnes, Healy and Melville, "UMAP: uniform manifold approximation and projection for dimension
// reduction". Rows that are neighbours are linked, and the links are laid out in a plane: each
// pulls its two ends together, while random other points push them apart.
#pragma once

#include <neuma/nn/tensor.h>

namespace neuma::nn {

struct UmapOptions {
  std::size_t neighbours = 15;  // A row counts among its own.
  std::uint64_t seed = 1;
};

/// [rows, 2] from [rows, features]. What is near on the map is alike; long distances mean little.
Tensor umap(const Tensor& x, const UmapOptions& options = {});

}  // namespace neuma::nn
