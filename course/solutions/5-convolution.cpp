// A solution to assignment 5. Its starter, ../5-convolution.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Matrix convolution(const Matrix& x, const Taps& w, const Vector& b) {
  Matrix y(x.rows - w.size() + 1, b.size());
  for (int t = 0; t < y.rows; ++t) {
    for (int f = 0; f < y.columns; ++f) {
      float sum = b[f];
      for (int k = 0; k < w.size(); ++k) {
        for (int c = 0; c < x.columns; ++c) sum += x(t + k, c) * w[k](c, f);
      }
      y(t, f) = sum;
    }
  }
  return y;
}

Matrix convolution_dx(const Taps& w, const Matrix& dy) {
  Matrix dx(dy.rows + w.size() - 1, w[0].rows);
  for (int t = 0; t < dy.rows; ++t) {
    for (int k = 0; k < w.size(); ++k) {
      for (int c = 0; c < dx.columns; ++c) {
        for (int f = 0; f < dy.columns; ++f) dx(t + k, c) += dy(t, f) * w[k](c, f);
      }
    }
  }
  return dx;
}

Taps convolution_dw(const Matrix& x, const Matrix& dy) {
  Taps dw(x.rows - dy.rows + 1, Matrix(x.columns, dy.columns));
  for (int t = 0; t < dy.rows; ++t) {
    for (int k = 0; k < dw.size(); ++k) {
      for (int c = 0; c < x.columns; ++c) {
        for (int f = 0; f < dy.columns; ++f) dw[k](c, f) += x(t + k, c) * dy(t, f);
      }
    }
  }
  return dw;
}

Vector max_pool(const Matrix& y) {
  Vector p = y.row(0);
  for (int t = 0; t < y.rows; ++t) {
    for (int f = 0; f < y.columns; ++f) p[f] = std::max(p[f], y(t, f));
  }
  return p;
}

Matrix max_pool_backward(const Matrix& y, const Vector& dp) {
  Matrix dy(y.rows, y.columns);
  for (int f = 0; f < y.columns; ++f) {
    int winner = 0;
    for (int t = 0; t < y.rows; ++t) {
      if (y(t, f) > y(winner, f)) winner = t;
    }
    dy(winner, f) = dp[f];
  }
  return dy;
}

}  // namespace course
