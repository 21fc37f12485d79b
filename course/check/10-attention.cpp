#include "check.h"
#include <array>

namespace course::check {
namespace {

struct Head {
  explicit Head(const std::array<int, 2>& size)
      : q(random_matrix(size[0], size[1], 1.5F)),
        k(random_matrix(size[0], size[1], 1.5F)),
        v(random_matrix(size[0], size[1])),
        root(std::sqrt(size[1])) {
    given(cat("T = ", size[0], ", D = ", size[1]));
  }
  Matrix scores() const { return (engine::product(q, transposed(k)) / root).matrix(); }
  Numbers operator()() const { return engine::attention(q, k, v); }

  Matrix q, k, v;
  float root;
};
constexpr std::array<int, 2> head_sizes[] = {{5, 3}, {2, 6}};

/// x with `value` wherever s > t + `ahead`.
Matrix masked(Matrix x, float value = -1e30F, int ahead = 0) {
  for (int t = 0; t < x.rows; ++t) {
    for (int s = t + ahead + 1; s < x.columns; ++s) x(t, s) = value;
  }
  return x;
}

void check_attention_scores() {
  for (const auto& size : head_sizes) {
    const Head h(size);
    const Matrix scores = h.scores();
    expect("scores", attention_scores(h.q, h.k), scores,
           {{scores * h.root, "The division by sqrt(D) is missing."},
            {scores / h.root, "This divides by D. Divide by its root."},
            {scores * h.root / std::sqrt(size[0]), "This divides by sqrt(T). D is q.columns."},
            {transposed(scores), "It is transposed: a row is a query, and a column a key."},
            {masked(scores, 0), "Give every score. causal_softmax hides the future."}});
  }
}

void check_causal_softmax() {
  given("T = 4");
  Matrix scores = random_matrix(4, 4, 2);
  const Matrix p = engine::softmax(masked(scores));
  const char* const zeroed =
      "A future score of 0 still counts, as e^0 = 1. Leave it out altogether.";
  expect("p", causal_softmax(scores), p,
         {{engine::softmax(scores), "The future is not hidden."},
          {masked(engine::softmax(scores), 0),
           "The future is in the sum, so rows do not add up to 1."},
          {engine::softmax(masked(scores, 0)), zeroed},
          {masked(engine::softmax(masked(scores, 0)), 0), zeroed},
          {engine::softmax(masked(scores, -1e30F, 1)), "Each step sees one step ahead."},
          {engine::softmax(transposed(masked(transposed(scores)))), "This hides the past."},
          {Symptom::not_finite, "Step 0 has nothing to look at. Each step sees itself too."}});
  const Matrix got = causal_softmax(scores);
  expect("the future's p", got - masked(got, 0), Matrix(4, 4),
         {{Symptom::any, "The future gets exactly 0."}});
  given("scores = [-1000, 1000; 1000, 998]");
  scores = Matrix(2, 2, Vector{-1000, 1000, 1000, 998}.data());
  expect("p", causal_softmax(scores), engine::softmax(masked(scores)),
         {{Symptom::not_finite, "Subtract the largest of the scores that the row can see."}});
  // Any score but a row's largest, if subtracted, makes even a double overflow.
  given("scores = [-1e6, 0, 0, 0; -900, 900, 0, 0; -900, 900, -900, 0; 900, -900, -800, -850]");
  scores = Matrix(
      4, 4,
      Vector{-1e6F, 0, 0, 0, -900, 900, 0, 0, -900, 900, -900, 0, 900, -900, -800, -850}.data());
  expect("p", causal_softmax(scores), engine::softmax(masked(scores)),
         {{Symptom::not_finite,
           "Search all that the row can see for its largest score, which may be anywhere and far "
           "below 0."},
          {Symptom::any, "A score can be lower than what hides the future. Take -INFINITY."}});
}

Head sharp_head() {
  Head h({5, 3});
  given("T = 5, D = 3, and scores in the thousands");
  for (float& value : h.q) value *= 5000;
  return h;
}
constexpr const char* unsafe = "Call your causal_softmax, which is safe for such scores.";

void check_attention() {
  for (const auto& size : head_sizes) {
    const Head h(size);
    const Matrix p = engine::softmax(masked(h.scores()));
    expect("y", attention(h.q, h.k, h.v), h(),
           {{engine::product(p, h.k), "This mixes the keys. Mix the values."},
            {engine::product(transposed(p), h.v), "p is transposed: step t takes row t."},
            {engine::attention(h.k, h.q, h.v), "The queries and the keys are swapped."},
            {engine::product(engine::softmax(h.scores()), h.v), "The future is not hidden."},
            {h.v, "Each step gets only its own value. The sum takes v(s, d)."}});
  }
  const Head h = sharp_head();
  expect("y", attention(h.q, h.k, h.v), h(), {{Symptom::any, unsafe}});
}

void check_attention_backward() {
  for (const auto& size : head_sizes) {
    Head h(size);
    const Matrix dy = random_matrix(size[0], size[1]), p = engine::softmax(masked(h.scores()));
    const AttentionGradients got = attention_backward(h.q, h.k, h.v, dy);
    expect_gradient("dv", got.dv, slopes(h.v, dy, h),
                    {{engine::product(p, dy), "p is transposed: dv(s, d) sums down column s."}});
    const Matrix dq = slopes(h.q, dy, h), dk = slopes(h.k, dy, h);
    const Numbers dp = engine::product(dy, transposed(h.v));
    const auto dq_of = [&](const Numbers& ds) {
      return engine::product(ds.matrix(), h.k) / h.root;
    };
    Matrix scores = h.scores();
    const Matrix ds =
        slopes(scores, dy, [&] { return engine::product(engine::softmax(masked(scores)), h.v); });
    const char* const coupled =
        "A score moves its whole row of p. The sum over r is missing from ds.";
    expect_gradient(
        "dq", got.dq, dq,
        {{dq * h.root, "The division by sqrt(D) acts on the gradient too."},
         {dq_of(p * dp), coupled},
         {dq_of(p * (1 - p) * dp), coupled},
         {dk, "dq and dk are swapped."},
         {engine::product(ds, h.q) / h.root, "dq takes the keys, and dk the queries."}});
    expect_gradient(
        "dk", got.dk, dk,
        {{dk * h.root, "The division by sqrt(D) acts on the gradient too."},
         {engine::product(ds, h.q) / h.root, "ds is transposed: dk(s, d) sums down column s."}});
  }
  const Head h = sharp_head();
  const Matrix dy = random_matrix(5, 3), p = engine::softmax(masked(h.scores()));
  expect("dv", attention_backward(h.q, h.k, h.v, dy).dv, engine::product(transposed(p), dy),
         {{Symptom::any, unsafe}});
}

const Assignment assignment_10(10, {{"attention_scores", check_attention_scores, "dense dense_dx"},
                                    {"causal_softmax", check_causal_softmax, "softmax"},
                                    {"attention", check_attention,
                                     "attention_scores causal_softmax dense"},
                                    {"attention_backward", check_attention_backward,
                                     "attention_scores causal_softmax dense dense_dx dense_dw"}});

}  // namespace
}  // namespace course::check
