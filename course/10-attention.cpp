// Assignment 10: one head of causal attention, forward and backward.
// Read docs/course/10-attention.md, and check your work with `make check LESSON=10`.
//
// Each of T steps has a query, a key and a value of D numbers: the rows of q, k and v, all [T, D].
// Step t asks, and step s is looked at.
//
// It builds on assignments 1 and 3: you may call your softmax, and dense and its gradients are
// three kinds of matrix product.
#include "course.h"

namespace course {

/// scores(t, s) = (sum over d of q(t, d) k(s, d)) / sqrt(D), for every t and s. scores is [T, T].
Matrix attention_scores(const Matrix& q, const Matrix& k) {
  // Your code goes here.
  throw NotWritten();
}

/// Row t of p is the softmax of scores(t, 0) to scores(t, t). The future, s > t, gets exactly 0,
/// and has no part in the sum. Both are [T, T]. Scores can be large.
Matrix causal_softmax(const Matrix& scores) {
  // Your code goes here.
  throw NotWritten();
}

/// y(t, d) = sum over s of p(t, s) v(s, d), where p is the causal_softmax of the attention_scores.
///
/// y is [T, D].
Matrix attention(const Matrix& q, const Matrix& k, const Matrix& v) {
  // Your code goes here.
  throw NotWritten();
}

/// Compute p again, and go back through the three steps. dy is [T, D], and dp and ds are [T, T].
///
///     dv(s, d) = sum over t of p(t, s) dy(t, d)
///     dp(t, s) = sum over d of dy(t, d) v(s, d)
///     ds(t, s) = p(t, s) (dp(t, s) - sum over r of p(t, r) dp(t, r)) / sqrt(D)
///     dq(t, d) = sum over s of ds(t, s) k(s, d)
///     dk(s, d) = sum over t of ds(t, s) q(t, d)
///
/// End with `return {dq, dk, dv};`.
AttentionGradients attention_backward(const Matrix& q, const Matrix& k, const Matrix& v,
                                      const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
