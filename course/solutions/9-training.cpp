// A solution to assignment 9. Its starter, ../9-training.cpp, has the equations and shapes.
#include "course.h"

namespace course {
namespace {

struct Moments {
  float mean, s;
};

Moments moments(const Vector& row) {
  float mean = 0, squares = 0;
  for (const float value : row) mean += value / row.size();
  for (const float value : row) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / row.size() + 1e-5F)};
}

}  // namespace

void adam_step(Vector& w, Vector& m, Vector& v, const Vector& g, int step, float rate) {
  for (int i = 0; i < w.size(); ++i) {
    m[i] = 0.9 * m[i] + 0.1 * g[i];
    v[i] = 0.999 * v[i] + 0.001 * g[i] * g[i];
    const double m_hat = m[i] / (1 - std::pow(0.9, step));
    const double v_hat = v[i] / (1 - std::pow(0.999, step));
    w[i] -= rate * m_hat / (std::sqrt(v_hat) + 1e-8);
  }
}

Matrix dropout(const Matrix& x, const Matrix& u, float rate) {
  Matrix y(x.rows, x.columns);
  for (int i = 0; i < x.size(); ++i) y[i] = u[i] < rate ? 0 : x[i] / (1 - rate);
  return y;
}

Matrix dropout_backward(const Matrix& u, float rate, const Matrix& dy) {
  return dropout(dy, u, rate);
}

Matrix layer_norm(const Matrix& x, const Vector& gain, const Vector& bias) {
  Matrix y(x.rows, x.columns);
  for (int n = 0; n < x.rows; ++n) {
    const auto [mean, s] = moments(x.row(n));
    for (int c = 0; c < x.columns; ++c) y(n, c) = gain[c] * (x(n, c) - mean) / s + bias[c];
  }
  return y;
}

Matrix layer_norm_dx(const Matrix& x, const Vector& gain, const Matrix& dy) {
  Matrix dx(x.rows, x.columns);
  for (int n = 0; n < x.rows; ++n) {
    const auto [mean, s] = moments(x.row(n));
    Vector z(x.columns), dz(x.columns);
    float mean_dz = 0, mean_dz_z = 0;
    for (int c = 0; c < x.columns; ++c) {
      z[c] = (x(n, c) - mean) / s;
      dz[c] = gain[c] * dy(n, c);
      mean_dz += dz[c] / x.columns;
      mean_dz_z += dz[c] * z[c] / x.columns;
    }
    for (int c = 0; c < x.columns; ++c) dx(n, c) = (dz[c] - mean_dz - z[c] * mean_dz_z) / s;
  }
  return dx;
}

}  // namespace course
