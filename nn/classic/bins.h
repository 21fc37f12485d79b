#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

/// Each value as the number of its bin: up to 256 for a feature, with about equally many rows each.
/// A split is then found from a histogram, without sorting.
struct BinnedFeatures {
  static constexpr std::size_t most_bins = 256;
  struct Bin {
    float least, most;
  };

  explicit BinnedFeatures(const Tensor& x);
  const std::uint8_t* column(std::size_t feature) const { return &numbers[feature * rows]; }
  /// A value that parts two of a feature's bins: halfway, unless rounding forbids it.
  float threshold(std::size_t feature, std::size_t lower_bin, std::size_t upper_bin) const;

  std::size_t rows;
  std::vector<std::uint8_t> numbers;   // [features, rows]
  std::vector<std::vector<Bin>> bins;  // For each feature.
};

}  // namespace neuma::nn
