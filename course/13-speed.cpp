// Assignment 13: your own code trains the genre MLP, and your matrix product runs beside ours.
// Read docs/course/13-speed.md, and check your work with `make check LESSON=13`.
//
// It builds on assignments 1 and 3. The first two functions need no loop, only calls to those.
// An Mlp has the weights of two dense layers: w1 [I, H], b1 [H], w2 [H, K] and b2 [K].
#include "course.h"

namespace course {

/// h = sigmoid(x w1 + b1), and y = sigmoid(h w2 + b2). x is [N, I], and y is [N, K].
Matrix mlp_predict(const Mlp& net, const Matrix& x) {
  // Your code goes here.
  throw NotWritten();
}

/// One step of training on the batch x [N, I], with the targets t [N, K].
///
/// Go forward, keeping h. Go back from the squared_error through sigmoid, dense, sigmoid and dense.
/// Only then give each of the four arrays of `net` its sgd_step, which takes a Matrix as well as a
/// Vector. `m` has their momenta, in the same shapes. Return the loss from before the step.
///
/// Once this is right, the check trains the 768-300-1 network with it, on synthetic tracks.
float train_step(Mlp& net, Mlp& m, const Matrix& x, const Matrix& t, float rate, float momentum) {
  // Your code goes here.
  throw NotWritten();
}

/// Assignment 1's dense again, but with the very bits of the engine's fastest kernel. Start each
/// sum at b[j], and add its terms in the order of i, as floats, with one rounding for each:
///
///     sum = std::fma(x(n, i), w(i, j), sum)
///
/// x is [N, I], w is [I, J], b is [J], and y is [N, J].
Matrix dense_fused(const Matrix& x, const Matrix& w, const Vector& b) {
  // Your code goes here.
  throw NotWritten();
}

/// c(i, j) = sum over k of a(i, k) b(k, j), as fast as you can make it, in any order.
///
/// a is [M, K], b is [K, N], and c is [M, N], for any sizes from 1 up: mind the edges of your
/// tiles. The check prints your speed beside the engine's, but passes any right answer.
///
/// Write the textbook's loops first, and then take the lesson's steps one at a time. a(i, k) tests
/// its indexes, which costs time; `a.data()[i * a.columns + k]` does not.
Matrix multiply(const Matrix& a, const Matrix& b) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
