#pragma once

#include <neuma/nn/pass.h>

namespace neuma::nn {

/// A normalisation of x, or of some of its columns or rows.
struct Norm {
  Values x;
  const float *weight, *bias;
  float *mean, *variance;  // Per channel for batch norm, per row for layer norm.
  float epsilon;
};

struct NormGradients {
  const float* y;
  float *x, *weight, *bias;      // `x` may be null. The others are added to.
  bool batch_statistics = true;  // False if the mean and variance did not come from x.
};

/// The equations are in norm.simd.cpp. Batch norm takes a range of channels, layer norm one of
/// rows.
struct NormKernels {
  void (*batch_norm)(const Norm& norm, float* y, std::size_t begin, std::size_t end);
  void (*layer_norm)(const Norm& norm, float* y, std::size_t begin, std::size_t end);
};

struct NormTrainingKernels {
  void (*measure_batch)(const Norm& norm, std::size_t begin, std::size_t end);
  void (*batch_norm_backward)(const Norm& norm, const NormGradients& d, std::size_t begin,
                              std::size_t end);
  void (*layer_norm_backward)(const Norm& norm, const NormGradients& d, std::size_t begin,
                              std::size_t end);
};

}  // namespace neuma::nn
