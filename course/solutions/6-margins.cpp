// A solution to assignment 6. Its starter, ../6-margins.cpp, has the equations and shapes.
#include "course.h"

namespace course {

float hinge_loss(const Vector& f, const Vector& t) {
  float sum = 0;
  for (int n = 0; n < f.size(); ++n) sum += std::max(0.0F, 1 - t[n] * f[n]);
  return sum;
}

float svm_objective(const Matrix& x, const Vector& t, const Vector& w, float b, float cost) {
  Vector f(x.rows, b);
  float squares = 0;
  for (int d = 0; d < w.size(); ++d) {
    squares += w[d] * w[d];
    for (int n = 0; n < x.rows; ++n) f[n] += x(n, d) * w[d];
  }
  return squares / 2 + cost * hinge_loss(f, t);
}

Vector svm_gradient(const Matrix& x, const Vector& t, const Vector& w, float b, float cost) {
  Vector dw = w;
  for (int n = 0; n < x.rows; ++n) {
    float f = b;
    for (int d = 0; d < w.size(); ++d) f += x(n, d) * w[d];
    if (t[n] * f < 1) {
      for (int d = 0; d < w.size(); ++d) dw[d] -= cost * t[n] * x(n, d);
    }
  }
  return dw;
}

Matrix rbf_kernel(const Matrix& a, const Matrix& x, float gamma) {
  Matrix kernel(a.rows, x.rows);
  for (int m = 0; m < a.rows; ++m) {
    for (int n = 0; n < x.rows; ++n) {
      float squares = 0;
      for (int d = 0; d < x.columns; ++d) squares += (a(m, d) - x(n, d)) * (a(m, d) - x(n, d));
      kernel(m, n) = std::exp(-gamma * squares);
    }
  }
  return kernel;
}

Vector svm_decisions(const Matrix& support, const Vector& beta, float b, float gamma,
                     const Matrix& x) {
  const Matrix kernel = rbf_kernel(support, x, gamma);
  Vector f(x.rows, b);
  for (int m = 0; m < support.rows; ++m) {
    for (int n = 0; n < x.rows; ++n) f[n] += beta[m] * kernel(m, n);
  }
  return f;
}

}  // namespace course
