// A solution to assignment 1. Its starter, ../1-backpropagation.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Matrix dense(const Matrix& x, const Matrix& w, const Vector& b) {
  Matrix y(x.rows, w.columns);
  for (int n = 0; n < x.rows; ++n) {
    for (int j = 0; j < w.columns; ++j) y(n, j) = b[j];
    for (int i = 0; i < w.rows; ++i) {
      const float input = x(n, i);
      for (int j = 0; j < w.columns; ++j) y(n, j) += input * w(i, j);
    }
  }
  return y;
}

Matrix dense_dx(const Matrix& w, const Matrix& dy) {
  Matrix dx(dy.rows, w.rows);
  for (int n = 0; n < dy.rows; ++n) {
    for (int i = 0; i < w.rows; ++i) {
      for (int j = 0; j < w.columns; ++j) dx(n, i) += dy(n, j) * w(i, j);
    }
  }
  return dx;
}

Matrix dense_dw(const Matrix& x, const Matrix& dy) {
  Matrix dw(x.columns, dy.columns);
  for (int i = 0; i < x.columns; ++i) {
    for (int n = 0; n < x.rows; ++n) {
      const float input = x(n, i);
      for (int j = 0; j < dy.columns; ++j) dw(i, j) += input * dy(n, j);
    }
  }
  return dw;
}

Vector dense_db(const Matrix& dy) {
  Vector db(dy.columns);
  for (int n = 0; n < dy.rows; ++n) {
    for (int j = 0; j < dy.columns; ++j) db[j] += dy(n, j);
  }
  return db;
}

Matrix relu(const Matrix& x) {
  Matrix y = x;
  for (float& value : y) value = std::max(value, 0.0F);
  return y;
}

Matrix relu_backward(const Matrix& x, const Matrix& dy) {
  Matrix dx(x.rows, x.columns);
  for (int i = 0; i < x.size(); ++i) dx[i] = x[i] > 0 ? dy[i] : 0;
  return dx;
}

Matrix sigmoid(const Matrix& x) {
  Matrix y = x;
  for (float& value : y) value = 1 / (1 + std::exp(-value));
  return y;
}

Matrix sigmoid_backward(const Matrix& y, const Matrix& dy) {
  Matrix dx(y.rows, y.columns);
  for (int i = 0; i < y.size(); ++i) dx[i] = dy[i] * y[i] * (1 - y[i]);
  return dx;
}

}  // namespace course
