// Assignment 12: a convolution that takes its input as it comes, and weights of 8 bits.
// Read docs/course/12-real-time.md, and check your work with `make check LESSON=12`.
//
// It builds on assignment 5, and has its letters: C channels, and F filters of K taps. You may call
// your convolution.
#include "course.h"

namespace course {

/// A causal convolution of an endless input, which arrives in blocks. With t counted from the very
/// start, and zeros before that, the last tap is the present:
///
///     y(t, f) = b[f] + sum over k and c of input(t - (K - 1) + k, c) w[k](c, f)
///
/// x is the next block, [B, C], and y is [B, F]. B is 1 or more, and may be less than K - 1.
/// `past` is the state, [K - 1, C]: the rows that came just before x, oldest first. It starts as
/// zeros. Leave it ready for the next call, so that any way of cutting the input gives the same y.
Matrix stream_convolution(Matrix& past, const Matrix& x, const Taps& w, const Vector& b) {
  // Your code goes here.
  throw NotWritten();
}

/// Each output of a dense layer has a scale of its own, which makes its largest weight 127 or -127:
///
///     scales[j] = (the largest |w(i, j)| over i) / 127
///
/// w is [I, J], and scales is [J]. |a| is std::abs(a).
Vector int8_scales(const Matrix& w) {
  // Your code goes here.
  throw NotWritten();
}

/// q(i, j) is the whole number nearest to w(i, j) / scales[j], or 0 if that scale is 0.
///
/// q is [I, J]. `Bytes` is like a Matrix, of whole numbers from -128 to 127.
Bytes quantize(const Matrix& w, const Vector& scales) {
  // Your code goes here.
  throw NotWritten();
}

/// A dense layer on those bytes. The scale comes out of the sum, and the bias stays a float:
///
///     y(n, j) = b[j] + scales[j] * sum over i of x(n, i) q(i, j)
///
/// x is [N, I], and y is [N, J].
Matrix dense_int8(const Matrix& x, const Bytes& q, const Vector& scales, const Vector& b) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
