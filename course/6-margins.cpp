// Assignment 6: what a support vector machine minimises, and the kernel that bends its boundary.
// Read docs/course/6-margins.md, and check your work with `make check LESSON=6`.
//
// The rows of x are N points with D features. Each target t[n] is 1 or -1.
#include "course.h"

namespace course {

/// The sum over n of max(0, 1 - t[n] f[n]), for the machine's answers f. Both are [N].
float hinge_loss(const Vector& f, const Vector& t) {
  // Your code goes here.
  throw NotWritten();
}

/// |w|^2 / 2 + cost * hinge_loss(f, t), where f[n] = b + sum over d of x(n, d) w[d].
///
/// x is [N, D], w is [D], and |w|^2 is the sum of its squares.
float svm_objective(const Matrix& x, const Vector& t, const Vector& w, float b, float cost) {
  // Your code goes here.
  throw NotWritten();
}

/// The gradient of that objective by w, [D]. Only the points with t[n] f[n] < 1 take part:
///
///     dw[d] = w[d] - cost * sum over those n of t[n] x(n, d)
Vector svm_gradient(const Matrix& x, const Vector& t, const Vector& w, float b, float cost) {
  // Your code goes here.
  throw NotWritten();
}

/// K(m, n) = e^(-gamma * sum over d of (a(m, d) - x(n, d))^2)
///
/// a is [M, D], x is [N, D], and K is [M, N].
Matrix rbf_kernel(const Matrix& a, const Matrix& x, float gamma) {
  // Your code goes here.
  throw NotWritten();
}

/// The vote of the support vectors: f[n] = b + sum over m of beta[m] K(m, n).
///
/// K is the rbf_kernel of `support` [M, D] and x [N, D]. beta is [M], and f is [N].
Vector svm_decisions(const Matrix& support, const Vector& beta, float b, float gamma,
                     const Matrix& x) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
