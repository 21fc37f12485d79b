// Assignment 5: a convolution along time, and max pooling, forward and backward.
// Read docs/course/5-convolution.md, and check your work with `make check LESSON=5`.
//
// The input x has T steps of C channels. There are F filters of K taps. The weights w are `Taps`: a
// list of K = w.size() matrices, each [C, F]. `Taps w(K, Matrix(C, F));` makes one of zeros. There
// is no padding, so the output has T - K + 1 steps.
#include "course.h"

namespace course {

/// y(t, f) = b[f] + sum over k and c of x(t + k, c) w[k](c, f)
///
/// x is [T, C], b is [F], and y is [T - K + 1, F].
Matrix convolution(const Matrix& x, const Taps& w, const Vector& b) {
  // Your code goes here.
  throw NotWritten();
}

/// An input gets the gradient from every window that it lies in. For each t, k, c and f of the
/// forward pass, dx(t + k, c) gains dy(t, f) w[k](c, f).
///
/// dy is [T - K + 1, F], and dx is [T, C].
Matrix convolution_dx(const Taps& w, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// dw[k](c, f) = sum over t of x(t + k, c) dy(t, f)
///
/// dw has the shape of w. K follows from the lengths of x and dy.
Taps convolution_dw(const Matrix& x, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// p[f] is the largest y(t, f) over all t. y is [steps, F], and p is [F].
Vector max_pool(const Matrix& y) {
  // Your code goes here.
  throw NotWritten();
}

/// dp[f] goes to the one step that won for filter f; among equal ones, to the first. The rest of dy
/// [steps, F] is 0.
Matrix max_pool_backward(const Matrix& y, const Vector& dp) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
