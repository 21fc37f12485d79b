// Assignment 1: a dense layer and two activations, forward and backward.
// Read docs/course/1-backpropagation.md, and check your work with `make check LESSON=1`.
//
// Replace each `throw NotWritten();` with your code, one function at a time. matrix.h shows how to
// use a Vector and a Matrix.
//
// A row of x is one of N samples, with I inputs. The layer has J neurons. For any array a, "da" has
// the same shape, and holds the derivative of the loss by each element of a.
#include "course.h"

namespace course {

/// y(n, j) = b[j] + sum over i of x(n, i) w(i, j)
///
/// x is [N, I], w is [I, J], b is [J], and the result y is [N, J]. So begin with
/// `Matrix y(x.rows, w.columns);`, which is all zeros, and end with `return y;`.
Matrix dense(const Matrix& x, const Matrix& w, const Vector& b) {
  // Your code goes here.
  throw NotWritten();
}

/// The gradient goes back through the weights that carried the input forward:
///
///     dx(n, i) = sum over j of dy(n, j) w(i, j)
///
/// w is [I, J], dy is [N, J], and dx is [N, I].
Matrix dense_dx(const Matrix& w, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// A weight's gradient is its input times the gradient at its output, for all the samples:
///
///     dw(i, j) = sum over n of x(n, i) dy(n, j)
///
/// x is [N, I], dy is [N, J], and dw is [I, J].
Matrix dense_dw(const Matrix& x, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// A bias is a weight whose input is always 1. dy is [N, J], and db is [J].
Vector dense_db(const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// The rectified linear unit: y = max(x, 0), for each element. In C++, std::max(a, 0.0F).
Matrix relu(const Matrix& x) {
  // Your code goes here.
  throw NotWritten();
}

/// dx = dy times the slope of relu at x, which is 1 where x > 0, and otherwise 0.
Matrix relu_backward(const Matrix& x, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// y = 1 / (1 + e^-x), for each element. e^x is std::exp(x).
Matrix sigmoid(const Matrix& x) {
  // Your code goes here.
  throw NotWritten();
}

/// dx = dy y (1 - y). It is given the sigmoid's output y, and not its input.
Matrix sigmoid_backward(const Matrix& y, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
