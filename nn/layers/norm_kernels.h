#pragma once

#include <neuma/nn/pass.h>

namespace neuma::nn {

/// The operands of a batch norm or a layer norm.
struct Norm {
  Values x;
  const float *weight, *bias;
  float *mean, *variance;  // Per channel for batch norm, per row for layer norm.
  float epsilon;
};

struct NormGradients {
  const float* y;
  float *x, *weight, *bias;  // `x` may be null. The others are added to.
};

/// The equations are in norm.simd.cpp. Each kernel takes a range of rows.
struct NormKernels {
  void (*batch_norm)(const Norm& norm, float* y, std::size_t begin, std::size_t end);
  void (*layer_norm)(const Norm& norm, float* y, std::size_t begin, std::size_t end);
};

struct NormTrainingKernels {
  /// Writes the mean of the rows that are not padding, and the sum of their squared distances from
  /// it, side by side. Returns how many there are.
  float (*measure_rows)(const Norm& norm, float* moments, std::size_t begin, std::size_t end);
  /// Finds the mean and variance from such moments, each followed by its count.
  void (*merge_moments)(const Norm& norm, const ConstMatrix& parts);
};

struct NormGradientKernels {
  /// Adds to `d.weight` and `d.bias`.
  void (*batch_norm_sums)(const Norm& norm, const NormGradients& d, std::size_t begin,
                          std::size_t end);
  /// Writes `d.x`, given those sums for all `count` rows. Zero means that x gave no statistics.
  void (*batch_norm_backward)(const Norm& norm, const NormGradients& d, float count,
                              std::size_t begin, std::size_t end);
  void (*layer_norm_backward)(const Norm& norm, const NormGradients& d, std::size_t begin,
                              std::size_t end);
};

}  // namespace neuma::nn
