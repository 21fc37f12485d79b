#include "check.h"

namespace course::check {
namespace {

float hinge_of(const Numbers& f, const Vector& t) {
  return sum(engine::relu((1 - t * f).matrix()));
}

/// Points of both classes lie on the wrong side, in the street and safely beyond it.
struct Street {
  Street() { given("N = 6, D = 2, w = [1, -0.5], b = 0.4, cost = 3"); }
  Vector f() const { return engine::dense(x, transposed(as_row(w)), {b}); }
  float hinge() const { return hinge_of(f(), t); }
  Numbers operator()() const { return sum(w * w) / 2 + cost * hinge(); }

  Matrix x{6, 2, Vector{2, 1, 0.3F, 1, -1, 0.6F, -3, 0.5F, -0.7F, 1, 0.5F, -1}.data()};
  Vector t = {1, 1, 1, -1, -1, -1}, w = {1, -0.5F};
  float b = 0.4F, cost = 3;
};

/// t f is exactly 1, just under it and just over it.
Street kerb() {
  Street s;
  given("x = [0.5, 0, 0; 0, 0.499, 0; 0, 0, 0.501], t = w = [1, 1, 1], b = 0.5, cost = 2");
  s.x = Matrix(3, 3, Vector{0.5F, 0, 0, 0, 0.499F, 0, 0, 0, 0.501F}.data());
  s.t = s.w = {1, 1, 1};
  s.b = 0.5F;
  s.cost = 2;
  return s;
}

void check_hinge_loss() {
  given("f = [2, 0.25, -1, -3, -0.5], t = [1, 1, 1, -1, -1]");
  const Vector f = {2, 0.25F, -1, -3, -0.5F}, t = {1, 1, 1, -1, -1};
  expect(
      "the loss", hinge_loss(f, t), hinge_of(f, t),
      {{hinge_of(f, t) / f.size(), "This is the points' mean. Take their sum."},
       {sum(1 - t * f), "Safe points lower the loss here. They should add 0."},
       {hinge_of(f + t, t), "Only points on the wrong side pay here. Those in the street do too."},
       {hinge_of(f * t, t), "The targets play no part here."}});
  given("f = [-500, 1, 900], t = [1, 1, -1]");
  expect("the loss", hinge_loss({-500, 1, 900}, {1, 1, -1}),
         hinge_of(Vector{-500, 1, 900}, {1, 1, -1}),
         {{Symptom::any, "Ordinary answers are right. What a point pays has no limit."}});
}

void check_svm_objective() {
  const Street s;
  Street unbiased;
  unbiased.b = 0;
  const float squares = sum(s.w * s.w);
  expect("the objective", svm_objective(s.x, s.t, s.w, s.b, s.cost), s(),
         {{s() + squares / 2, "|w|^2 should be halved."},
          {s.cost * s.hinge(), "The term for the width, |w|^2 / 2, is missing."},
          {s() + (std::sqrt(squares) - squares) / 2, "This takes |w|, and not its square."},
          {squares / 2 + s.hinge(), "The cost is missing."},
          {unbiased(), "The bias is missing from f."}});
  const Street k = kerb();
  expect("the objective", svm_objective(k.x, k.t, k.w, k.b, k.cost), k());
}

void check_svm_gradient() {
  Street s, unbiased;
  unbiased.b = 0;
  const auto with_margin = [&](float margin) {
    const Numbers pays = each(s.t * s.f(), [&](float tf) { return tf < margin ? 1 : 0; });
    return s.w - s.cost * engine::product((s.t * pays).matrix(), s.x).row(0);
  };
  const Vector dw = slopes(s.w, 1, s);
  expect_gradient(
      "dw", svm_gradient(s.x, s.t, s.w, s.b, s.cost), dw,
      {{dw - s.w, "The gradient of |w|^2 / 2, which is w, is missing."},
       {s.w + (dw - s.w) / s.cost, "The cost is missing."},
       {slopes(unbiased.w, 1, unbiased), "The bias is missing from f."},
       {2 * s.w - dw, "The points' share has the wrong sign."},
       {with_margin(INFINITY), "Safe points take part here. Leave out those with t f >= 1."},
       {with_margin(0), "Points in the street take part too: the test is t f < 1."}});
  s = kerb();
  expect("dw", svm_gradient(s.x, s.t, s.w, s.b, s.cost), with_margin(1),
         {{with_margin(1.0005F), "A point with t f = 1 takes no part: the test is <, not <=."},
          {Symptom::any, "The street ends at exactly t f = 1."}});
}

void check_rbf_kernel() {
  constexpr float gamma = 0.3F;
  given("M = 3, N = 4, D = 5, gamma = 0.3");
  const Matrix a = random_matrix(3, 5), x = random_matrix(4, 5);
  const Matrix kernel = engine::rbf_kernel(a, x, gamma);
  expect("K", rbf_kernel(a, x, gamma), kernel,
         {{1 / kernel, "This grows with the distance. The exponent is negative."},
          {engine::rbf_kernel(a, x, 1), "gamma is missing."},
          {engine::rbf_kernel(a, x, 1 / gamma), "Multiply by gamma, rather than divide."},
          {each(kernel, [](float k) { return std::exp(-std::sqrt(-gamma * std::log(k))); }),
           "This takes the distance. Take its square, with no root."},
          {engine::rbf_kernel(engine::columns_of(a, 4, 1), engine::columns_of(x, 4, 1), gamma),
           "Only the last feature counts. Did you write = for +=?"}});
}

void check_svm_decisions() {
  given("M = 4, N = 3, D = 2, b = 0.4, gamma = 0.7");
  const Matrix support = random_matrix(4, 2), x = random_matrix(3, 2);
  const Vector beta = random_vector(4);
  const Vector votes = engine::product(as_row(beta), engine::rbf_kernel(support, x, 0.7F));
  expect("f", svm_decisions(support, beta, 0.4F, 0.7F, x), votes + 0.4,
         {{votes, "The bias is missing."},
          {votes + 4 * 0.4, "The bias is added for every support vector. Add it once."}});
}

const Assignment assignment_6(6, {{"hinge_loss", check_hinge_loss},
                                  {"svm_objective", check_svm_objective, "hinge_loss"},
                                  {"svm_gradient", check_svm_gradient},
                                  {"rbf_kernel", check_rbf_kernel},
                                  {"svm_decisions", check_svm_decisions, "rbf_kernel"}});

}  // namespace
}  // namespace course::check
