#pragma once

#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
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
  float *x, *weight, *bias;  // `x` may be null. The others are added to.
  bool measured = true;      // False if the mean and variance did not come from x.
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

/// The steps that are not padding.
inline std::size_t real_rows(const Values& x) {
  std::size_t count = 0;
  for (std::size_t b = 0; b < x.batch; ++b) count += x.length(b);
  return count;
}

inline std::size_t channels_per_task(const Values& x) {
  return round_up(task_floats / (x.rows() + 1) + 1, 2 * panel_width);
}

/// The weights are: weight, bias, running mean, running variance.
inline Norm batch_norm_of(const Pass& pass, float epsilon) {
  return {pass.input(),
          pass.weights[0],
          pass.weights[1],
          pass.saved,
          pass.saved + pass.input().channels,
          epsilon};
}

inline void batch_norm_forward(const Pass& pass, float epsilon) {
  const Norm norm = batch_norm_of(pass, epsilon);
  const NormKernels& kernel = kernels<NormKernels>();
  // One row has no variance, so it is normalised as in inference.
  const bool measure = pass.training && real_rows(norm.x) > 1;
  if (!measure) {
    copy(norm.mean, pass.weights[2], norm.x.channels);
    copy(norm.variance, pass.weights[3], norm.x.channels);
  }
  parallel_ranges(norm.x.channels, channels_per_task(norm.x),
                  [&](std::size_t begin, std::size_t end) {
                    if (measure) pass.kernels->norms->measure_batch(norm, begin, end);
                    kernel.batch_norm(norm, pass.output.data, begin, end);
                  });
}

inline std::size_t rows_per_task(const Values& x) { return 2 * task_floats / x.channels + 1; }

inline Norm layer_norm_of(const Pass& pass, float epsilon) {
  return {
      pass.input(), pass.weights[0], pass.weights[1], pass.saved, pass.saved + pass.input().rows(),
      epsilon};
}

inline void layer_norm_forward(const Pass& pass, float epsilon) {
  const Norm norm = layer_norm_of(pass, epsilon);
  parallel_ranges(norm.x.rows(), rows_per_task(norm.x), [&](std::size_t begin, std::size_t end) {
    kernels<NormKernels>().layer_norm(norm, pass.output.data, begin, end);
  });
}

}  // namespace neuma::nn
