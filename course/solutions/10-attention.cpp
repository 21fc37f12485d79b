// A solution to assignment 10. Its starter, ../10-attention.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Matrix attention_scores(const Matrix& q, const Matrix& k) {
  Matrix scores = dense_dx(k, q);
  for (float& score : scores) score /= std::sqrt(q.columns);
  return scores;
}

Matrix causal_softmax(const Matrix& scores) {
  Matrix masked = scores;
  for (int t = 0; t < scores.rows; ++t) {
    for (int s = t + 1; s < scores.columns; ++s) masked(t, s) = -INFINITY;
  }
  return softmax(masked);
}

Matrix attention(const Matrix& q, const Matrix& k, const Matrix& v) {
  return dense(causal_softmax(attention_scores(q, k)), v, Vector(v.columns));
}

AttentionGradients attention_backward(const Matrix& q, const Matrix& k, const Matrix& v,
                                      const Matrix& dy) {
  const Matrix p = causal_softmax(attention_scores(q, k));
  const Matrix dp = dense_dx(v, dy);
  Matrix ds(p.rows, p.columns);
  for (int t = 0; t < p.rows; ++t) {
    float mean = 0;
    for (int r = 0; r <= t; ++r) mean += p(t, r) * dp(t, r);
    for (int s = 0; s <= t; ++s) ds(t, s) = p(t, s) * (dp(t, s) - mean) / std::sqrt(q.columns);
  }
  return {dense(ds, k, Vector(k.columns)), dense_dw(ds, q), dense_dw(p, dy)};
}

}  // namespace course
