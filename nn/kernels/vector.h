// Element-wise and row-wise arithmetic. Large jobs use this thread's workers, if any. An output
// may be the same memory as an input.
#pragma once

#include <neuma/nn/kernels/matrix.h>

#include <cstdint>

namespace neuma::nn {

enum class Function {
  sigmoid,
  tanh,
  relu,
  gelu,
  silu,
  leaky_relu,
  elu,
  exp,
  log,
  sqrt,
  abs,
  negate
};

/// Those up to GELU, and the rest. They are apart so that firmware links only the half that it
/// uses.
void activate_usual(Function f, float* y, const float* x, std::size_t count);
void activate_other(Function f, float* y, const float* x, std::size_t count, float alpha);
/// y = f(x). `alpha` shapes the negative half of leaky ReLU and ELU.
[[gnu::always_inline]] inline void activate(Function f, float* y, const float* x, std::size_t count,
                                            float alpha = 0) {
  f <= Function::gelu ? activate_usual(f, y, x, count) : activate_other(f, y, x, count, alpha);
}
/// dx = f'(x) dy, where y = f(x). Sigmoid, tanh and ReLU do not read x.
void activate_backward(Function f, float* dx, const float* dy, const float* x, const float* y,
                       std::size_t count, float alpha = 0);

/// In each row, y = e^x / sum(e^x).
void softmax(Matrix y, ConstMatrix x);
/// In each row, dx = y (dy - sum(y dy)).
void softmax_backward(Matrix dx, ConstMatrix dy, ConstMatrix y);

/// y = a + scale b
void add(float* y, const float* a, const float* b, std::size_t count, float scale = 1);
/// y = a b
void multiply_elements(float* y, const float* a, const float* b, std::size_t count);
/// y += a b, element by element, on this thread. With a `row_step` of zero, b's one row is
/// repeated, or y's takes the sum.
void add_products(Matrix y, ConstMatrix a, ConstMatrix b);
/// In each row, y = (x - mean) / deviation.
void standardize(Matrix y, ConstMatrix x, const float* mean, const float* deviation);
/// sums[j] += x[0][j] + x[1][j] + ...
void add_column_sums(float* sums, ConstMatrix x);
double sum_of_squares(const float* x, std::size_t count);

/// Each y[i] is zero with probability `rate`, else x[i] / (1 - rate). The choice is a hash of
/// `key` and i, so the backward pass finds the same one without storing it.
void dropout(float* y, const float* x, std::size_t count, float rate, std::uint64_t key);

/// y = x, both row-major.
void copy_rows(Matrix y, ConstMatrix x);

/// Memory operations for code that has no standard library.
inline void copy(float* to, const float* from, std::size_t count) {
  if (count > 0 && to != from) __builtin_memmove(to, from, count * sizeof(float));
}
inline void clear(float* to, std::size_t count) {
  if (count > 0) __builtin_memset(to, 0, count * sizeof(float));
}

/// Values that repay handing a task to another thread.
inline constexpr std::size_t task_floats = 16384;

/// The functions above, each on one thread.
struct VectorKernels {
  void (*activate)(Function f, float* y, const float* x, std::size_t count);
  void (*activate_other)(Function f, float* y, const float* x, std::size_t count, float alpha);
  void (*softmax)(float* y, const float* x, std::size_t count);
  void (*add)(float* y, const float* a, const float* b, std::size_t count, float scale);
  void (*multiply)(float* y, const float* a, const float* b, std::size_t count);
  void (*add_products)(const Matrix& y, const ConstMatrix& a, const ConstMatrix& b);
  void (*standardize)(float* y, const float* x, const float* mean, const float* deviation,
                      std::size_t count);
  void (*add_column_sums)(float* sums, const ConstMatrix& x);
  void (*dropout)(float* y, const float* x, std::size_t first, std::size_t count, float rate,
                  std::uint64_t key);
};

/// Those that only losses and backward passes need.
struct GradientKernels {
  void (*activate_backward)(Function f, float* dx, const float* dy, const float* x, const float* y,
                            std::size_t count, float alpha);
  void (*softmax_backward)(float* dx, const float* dy, const float* y, std::size_t count);
  float (*sum_of_squares)(const float* x, std::size_t count);

  // The loss of y against its target t. Each writes `weight` times the gradient to dy.
  float (*squared_error)(float* dy, const float* y, const float* t, std::size_t count,
                         float weight);
  float (*binary_cross_entropy)(float* dy, const float* logits, const float* t, std::size_t count,
                                float weight);
  float (*cross_entropy)(float* dy, const float* logits, std::size_t t, std::size_t count,
                         float weight);
};

}  // namespace neuma::nn
