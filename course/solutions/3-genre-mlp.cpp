// A solution to assignment 3. Its starter, ../3-genre-mlp.cpp, has the equations and shapes.
#include "course.h"

namespace course {

float squared_error(const Matrix& y, const Matrix& t) {
  float sum = 0;
  for (int i = 0; i < y.size(); ++i) sum += (y[i] - t[i]) * (y[i] - t[i]);
  return sum / y.rows;
}

Matrix squared_error_backward(const Matrix& y, const Matrix& t) {
  Matrix dy(y.rows, y.columns);
  for (int i = 0; i < y.size(); ++i) dy[i] = 2 * (y[i] - t[i]) / y.rows;
  return dy;
}

Matrix softmax(const Matrix& z) {
  Matrix p(z.rows, z.columns);
  for (int n = 0; n < z.rows; ++n) {
    float largest = z(n, 0);
    for (int k = 0; k < z.columns; ++k) largest = std::max(largest, z(n, k));
    double total = 0;
    for (int k = 0; k < z.columns; ++k) total += p(n, k) = std::exp(z(n, k) - largest);
    for (int k = 0; k < z.columns; ++k) p(n, k) /= total;
  }
  return p;
}

float cross_entropy(const Matrix& z, const Integers& labels) {
  float sum = 0;
  for (int n = 0; n < z.rows; ++n) {
    const Vector row = z.row(n);
    const float m = *std::max_element(row.begin(), row.end());
    float total = 0;
    for (const float score : row) total += std::exp(score - m);
    sum -= row[labels[n]] - m - std::log(total);
  }
  return sum / z.rows;
}

Matrix cross_entropy_backward(const Matrix& z, const Integers& labels) {
  Matrix dz = softmax(z);
  for (int n = 0; n < z.rows; ++n) dz(n, labels[n]) -= 1;
  for (float& value : dz) value /= z.rows;
  return dz;
}

void sgd_step(Vector& w, Vector& m, const Vector& g, float rate, float momentum) {
  for (int i = 0; i < w.size(); ++i) {
    m[i] = momentum * m[i] + g[i];
    w[i] -= rate * m[i];
  }
}

}  // namespace course
