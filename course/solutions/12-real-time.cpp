// A solution to assignment 12. Its starter, ../12-real-time.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Matrix stream_convolution(Matrix& past, const Matrix& x, const Taps& w, const Vector& b) {
  Matrix joined(past.rows + x.rows, x.columns);
  for (int c = 0; c < x.columns; ++c) {
    for (int t = 0; t < past.rows; ++t) joined(t, c) = past(t, c);
    for (int t = 0; t < x.rows; ++t) joined(past.rows + t, c) = x(t, c);
    for (int t = 0; t < past.rows; ++t) past(t, c) = joined(x.rows + t, c);
  }
  return convolution(joined, w, b);
}

Vector int8_scales(const Matrix& w) {
  Vector scales(w.columns);
  for (int j = 0; j < w.columns; ++j) {
    float largest = 0;
    for (int i = 0; i < w.rows; ++i) largest = std::max(largest, std::abs(w(i, j)));
    scales[j] = largest / 127;
  }
  return scales;
}

Bytes quantize(const Matrix& w, const Vector& scales) {
  Bytes q(w.rows, w.columns);
  for (int i = 0; i < w.rows; ++i) {
    for (int j = 0; j < w.columns; ++j) {
      if (scales[j] > 0) q(i, j) = std::round(w(i, j) / scales[j]);
    }
  }
  return q;
}

Matrix dense_int8(const Matrix& x, const Bytes& q, const Vector& scales, const Vector& b) {
  Matrix y(x.rows, q.columns);
  for (int n = 0; n < x.rows; ++n) {
    for (int j = 0; j < q.columns; ++j) {
      float sum = 0;
      for (int i = 0; i < q.rows; ++i) sum += x(n, i) * q(i, j);
      y(n, j) = b[j] + scales[j] * sum;
    }
  }
  return y;
}

}  // namespace course
