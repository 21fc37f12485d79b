#pragma once

#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/int8.h>
#include <neuma/nn/pass.h>

namespace neuma::nn {

/// y = x W + b, where `weights` starts with W and b. Inlined, it lets a firmware's linker drop the
/// product that it does not need.
[[gnu::always_inline]] inline void affine(Matrix y, ConstMatrix x, Weights weights) {
  if (weights.int8) return multiply_int8(y, x, weights[0], weights[1]);
  multiply(y, x, packed(weights[0], x.columns, y.columns), every_row(weights[1]));
}

[[gnu::always_inline]] inline void dense_forward(const Pass& pass) {
  affine(pass.output.matrix(), pass.input().matrix(), pass.weights);
}

}  // namespace neuma::nn
