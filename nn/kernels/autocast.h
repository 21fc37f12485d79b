#pragma once

#include <neuma/base/denormals.h>
#include <neuma/base/task_context.h>
#include <neuma/nn/compute_precision.h>
#include <neuma/nn/kernels/product.h>

namespace neuma::nn {

/// While one of these lives, the products of gemm.h have that precision, on this thread and its
/// workers. So no layer has to know of it. Denormals are flushed, as AVX512-BF16 does in any mode.
class Autocast {
 public:
  explicit Autocast(ComputePrecision precision);

 private:
  FlushDenormals flush_;
  TrainingProducts products_;
  TaskContext context_;
};

}  // namespace neuma::nn
