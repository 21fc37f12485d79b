// A solution to assignment 13. Its starter, ../13-speed.cpp, has the equations and shapes.
#include "course.h"

namespace course {
namespace {

/// Four floats in one register.
using Four = float __attribute__((vector_size(16), aligned(4), may_alias));

/// 2 x 16 elements of c stay in eight registers along the whole of k.
void tile(float* c, const float* a, const float* b, int depth, int width) {
  Four sums[8] = {};
  for (int k = 0; k < depth; ++k) {
    const Four* const row = reinterpret_cast<const Four*>(b + k * width);
#pragma GCC unroll 8
    for (int s = 0; s < 8; ++s) sums[s] += a[s / 4 * depth + k] * row[s % 4];
  }
#pragma GCC unroll 8
  for (int s = 0; s < 8; ++s) reinterpret_cast<Four*>(c + s / 4 * width)[s % 4] = sums[s];
}

}  // namespace

Matrix mlp_predict(const Mlp& net, const Matrix& x) {
  return sigmoid(dense(sigmoid(dense(x, net.w1, net.b1)), net.w2, net.b2));
}

float train_step(Mlp& net, Mlp& m, const Matrix& x, const Matrix& t, float rate, float momentum) {
  const Matrix h = sigmoid(dense(x, net.w1, net.b1));
  const Matrix y = sigmoid(dense(h, net.w2, net.b2));
  const Matrix da2 = sigmoid_backward(y, squared_error_backward(y, t));
  const Matrix da1 = sigmoid_backward(h, dense_dx(net.w2, da2));
  sgd_step(net.w1, m.w1, dense_dw(x, da1), rate, momentum);
  sgd_step(net.b1, m.b1, dense_db(da1), rate, momentum);
  sgd_step(net.w2, m.w2, dense_dw(h, da2), rate, momentum);
  sgd_step(net.b2, m.b2, dense_db(da2), rate, momentum);
  return squared_error(y, t);
}

Matrix dense_fused(const Matrix& x, const Matrix& w, const Vector& b) {
  Matrix y(x.rows, w.columns);
  for (int n = 0; n < x.rows; ++n) {
    for (int j = 0; j < w.columns; ++j) {
      float sum = b[j];
      for (int i = 0; i < w.rows; ++i) sum = std::fma(x(n, i), w(i, j), sum);
      y(n, j) = sum;
    }
  }
  return y;
}

Matrix multiply(const Matrix& a, const Matrix& b) {
  const int depth = a.columns, width = b.columns;
  Matrix c(a.rows, width);
  const int tiled_rows = a.rows / 2 * 2, tiled_columns = width / 16 * 16;
  for (int j = 0; j < tiled_columns; j += 16) {
    for (int i = 0; i < tiled_rows; i += 2)
      tile(&c(i, j), a.data() + i * depth, b.data() + j, depth, width);
  }
  for (int i = 0; i < a.rows; ++i) {
    const int first = i < tiled_rows ? tiled_columns : 0;  // What the tiles have left of this row.
    float* const row = &c(i, 0);
    for (int k = 0; k < depth; ++k) {
      const float factor = a(i, k);
      for (int j = first; j < width; ++j) row[j] += factor * b.data()[k * width + j];
    }
  }
  return c;
}

}  // namespace course
