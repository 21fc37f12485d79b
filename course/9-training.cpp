// Assignment 9: Adam, dropout and layer normalisation.
// Read docs/course/9-training.md, and check your work with `make check LESSON=9`.
//
// A row of x is one of N samples, with C channels.
#include "course.h"

namespace course {

/// Step number `step` of Adam, counted from 1. For each weight, in this order:
///
///     m = 0.9 m + 0.1 g                   m_hat = m / (1 - 0.9^step)
///     v = 0.999 v + 0.001 g^2             v_hat = v / (1 - 0.999^step)
///     w = w - rate m_hat / (sqrt(v_hat) + 1e-8)
///
/// w, m, v and the gradient g have one size. Change w, m and v in place. m and v start as zeros,
/// which the hats correct for; the hats are not stored. a^b is std::pow(a, b).
void adam_step(Vector& w, Vector& m, Vector& v, const Vector& g, int step, float rate) {
  // Your code goes here.
  throw NotWritten();
}

/// Dropout, in training. u has a random number from 0 to 1 for each element of x:
///
///     y = 0 where u < rate, and otherwise x / (1 - rate)
///
/// x, u and y are [N, C]. The division keeps the mean, so that inference can simply use x.
Matrix dropout(const Matrix& x, const Matrix& u, float rate) {
  // Your code goes here.
  throw NotWritten();
}

/// dx = dy times the derivative of that y by x, for the same u. Work it out. All are [N, C].
Matrix dropout_backward(const Matrix& u, float rate, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

/// Each row is brought to a mean of 0 and a variance of 1, and then each channel is scaled and
/// shifted. Every mean is over the C channels of the one row:
///
///     variance = the mean of (x - mean of x)^2         s = sqrt(variance + 1e-5)
///     z = (x - mean of x) / s                          y(n, c) = gain[c] z(n, c) + bias[c]
///
/// x and y are [N, C], and gain and bias are [C].
Matrix layer_norm(const Matrix& x, const Vector& gain, const Vector& bias) {
  // Your code goes here.
  throw NotWritten();
}

/// An x acts on its own z, and also on all the row's z through the mean and through s. With z and s
/// as above, dz(n, c) = gain[c] dy(n, c), and means over the row:
///
///     dx = (dz - mean of dz - z * mean of (dz z)) / s
///
/// x, dy and dx are [N, C].
Matrix layer_norm_dx(const Matrix& x, const Vector& gain, const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
