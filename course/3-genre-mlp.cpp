// Assignment 3: two losses with their gradients, and the step that follows a gradient.
// Read docs/course/3-genre-mlp.md, and check your work with `make check LESSON=3`.
//
// A row is one of the N samples of a batch, and has K outputs. Each loss is a mean over the rows.
#include "course.h"

namespace course {

/// L = (sum over n and k of (y(n, k) - t(n, k))^2) / N
///
/// The outputs y and the targets t are [N, K].
float squared_error(const Matrix& y, const Matrix& t) {
  // Your code goes here.
  throw NotWritten();
}

/// dy(n, k) is the derivative of that L by y(n, k). Work it out. dy is [N, K].
Matrix squared_error_backward(const Matrix& y, const Matrix& t) {
  // Your code goes here.
  throw NotWritten();
}

/// Among more than two classes, the softmax makes probabilities of each row's scores, or logits:
///
///     p(n, k) = e^z(n, k) / sum over j of e^z(n, j)
///
/// z and p are [N, K]. A float overflows at e^89, and scores can be far larger or smaller. But p
/// stays the same if you first subtract the row's largest score from the whole row.
Matrix softmax(const Matrix& z) {
  // Your code goes here.
  throw NotWritten();
}

/// L = -(sum over n of ln p(n, labels[n])) / N, where p is the softmax of z, and ln is std::log.
///
/// z is [N, K], and labels is [N]. A tiny p is rounded to 0, which has no logarithm. So take it on
/// paper. With m for the row's largest score:
///
///     ln p(n, k) = z(n, k) - m - ln(sum over j of e^(z(n, j) - m))
float cross_entropy(const Matrix& z, const Integers& labels) {
  // Your code goes here.
  throw NotWritten();
}

/// The answer less the target, where the target is 1 for k = labels[n], and otherwise 0:
///
///     dz(n, k) = (p(n, k) - target) / N
Matrix cross_entropy_backward(const Matrix& z, const Integers& labels) {
  // Your code goes here.
  throw NotWritten();
}

/// Stochastic gradient descent with momentum. For each weight, in this order:
///
///     m = momentum m + g
///     w = w - rate m
///
/// w, m and the gradient g have one size. Change w and m in place: the next step needs both.
void sgd_step(Vector& w, Vector& m, const Vector& g, float rate, float momentum) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
