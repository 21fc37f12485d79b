#include "check.h"
#include <array>

namespace course::check {
namespace {

constexpr const char* summed = "This is N times too large: the loss is a mean over the rows.";
constexpr const char* over_all = "This divides by N K. Divide by the N rows only.";

struct LossCase {
  explicit LossCase(const std::array<int, 2>& size)
      : y(random_matrix(size[0], size[1], 2)), t(random_matrix(size[0], size[1])) {
    given(cat("N = ", y.rows, ", K = ", y.columns));
    for (int n = 0; n < y.rows; ++n) labels.push_back((2 * n + 1) % y.columns);
  }

  Matrix y, t;
  Integers labels;
};
constexpr std::array<int, 2> loss_sizes[] = {{3, 5}, {4, 2}};

Matrix extreme_scores() {
  given("z = [1000, 998, 700; -1000, -1001, -1003]");
  return {2, 3, Vector{1000, 998, 700, -1000, -1001, -1003}.data()};
}

/// Any score of a row but its largest, if subtracted, makes even a double overflow.
Matrix scattered_scores() {
  given("z = [-900, 900, -900, -800; 900, -900, -800, -850; -3e6, -2e6, -3e6, -1e6]");
  return {3, 4,
          Vector{-900, 900, -900, -800, 900, -900, -800, -850, -3e6F, -2e6F, -3e6F, -1e6F}.data()};
}
constexpr const char* search =
    "Search the whole row for its largest score, which may be anywhere and far below 0.";

void check_squared_error() {
  for (const auto& size : loss_sizes) {
    const auto [y, t, labels] = LossCase(size);
    const float loss = engine::squared_error(y, t);
    expect("L", squared_error(y, t), loss,
           {{loss * y.rows, summed},
            {loss / y.columns, over_all},
            {loss / 2, "This loss has no factor of 1/2."}});
  }
}

void check_squared_error_backward() {
  for (const auto& size : loss_sizes) {
    LossCase c(size);
    const Matrix dy = slopes(c.y, 1, [&] { return engine::squared_error(c.y, c.t); });
    expect_gradient("dy", squared_error_backward(c.y, c.t), dy,
                    {{dy * c.y.rows, summed},
                     {dy / c.y.columns, over_all},
                     {dy / 2, "A factor of 2 is missing: the slope of a^2 is 2 a."}});
  }
}

void check_softmax() {
  for (const auto& size : loss_sizes) {
    const Matrix z = LossCase(size).y;
    expect(
        "p", softmax(z), engine::softmax(z),
        {{z * 0 + engine::softmax(as_row(z)), "The whole matrix sums to 1. Each row should."},
         {transposed(engine::softmax(transposed(z))), "Each column sums to 1. Each row should."}});
  }
  const Matrix z = extreme_scores(), p = softmax(z), expected = engine::softmax(z);
  if (p.rows == z.rows) {
    expect("p", rows_of(p, 0, 1), rows_of(expected, 0, 1),
           {{Symptom::not_finite, "e^z overflows. Subtract the row's largest score first."}});
  }
  expect("p", p, expected,
         {{Symptom::not_finite,
           "Every e^z of a row is rounded to 0. Subtract each row's own largest score, which may "
           "be negative."}});
  const Matrix scattered = scattered_scores();
  expect("p", softmax(scattered), engine::softmax(scattered), {{Symptom::any, search}});
}

void check_cross_entropy() {
  for (const auto& size : loss_sizes) {
    const auto [z, t, labels] = LossCase(size);
    const float loss = engine::cross_entropy(z, labels);
    expect("L", cross_entropy(z, labels), loss,
           {{loss * z.rows, summed},
            {loss / z.columns, over_all},
            {loss / std::log(2), "Take the natural logarithm, std::log."},
            {loss / std::log(10), "Take the natural logarithm, std::log."}});
  }
  const Matrix z = extreme_scores();
  expect("L", cross_entropy(z, {2, 1}), engine::cross_entropy(z, {2, 1}),
         {{Symptom::any,
           "Ordinary scores are right, but here e^z overflows or p is rounded to 0. Use the "
           "comment's form of ln p."}});
  const Matrix scattered = scattered_scores();
  expect("L", cross_entropy(scattered, {3, 0, 3}), engine::cross_entropy(scattered, {3, 0, 3}),
         {{Symptom::any, search}});
}

void check_cross_entropy_backward() {
  for (const auto& size : loss_sizes) {
    LossCase c(size);
    const Matrix dz = slopes(c.y, 1, [&] { return engine::cross_entropy(c.y, c.labels); });
    const Numbers share = engine::softmax(c.y) / c.y.rows;
    expect_gradient("dz", cross_entropy_backward(c.y, c.labels), dz,
                    {{dz * c.y.rows, summed},
                     {dz / c.y.columns, over_all},
                     {share, "The target is missing: subtract 1 at each row's label."},
                     {dz - share + c.y / c.y.rows, "These are the scores z. Take their softmax."}});
  }
  const Matrix z = extreme_scores();
  expect("dz", cross_entropy_backward(z, {0, 0}), (engine::softmax(z) - Vector{1, 0, 0}) / 2,
         {{Symptom::not_finite, "Call your softmax, which is safe for such scores."}});
  const Matrix scattered = scattered_scores();
  expect("dz", cross_entropy_backward(scattered, {2, 2, 2}),
         (engine::softmax(scattered) - Vector{0, 0, 1, 0}) / 3, {{Symptom::any, search}});
}

void check_sgd_step() {
  constexpr float rate = 0.25F, momentum = 0.8F;
  const Vector start = random_vector(5);
  const Matrix g = random_matrix(3, 5);
  Vector w = start, m(5);
  for (int step = 0; step < g.rows; ++step) {
    given(cat("step ", step + 1, " from m = 0, rate = 0.25, momentum = 0.8"));
    const Vector before = w, m_before = m;
    const Vector after = engine::after_sgd(start, rows_of(g, 0, step + 1), rate, momentum);
    sgd_step(w, m, g.row(step), rate, momentum);
    expect("w", w, after,
           {{2 * before - after, "This climbs the loss. Subtract the step."},
            {before - rate * m_before,
             "w has not followed the new m. Change m first, and w in place."},
            {before - rate * g.row(step), "There is no momentum: w follows g, and not m."},
            {before + (after - before) * (1 - momentum), "Here g is not scaled by 1 - momentum."}});
    expect("m", m, (before - after) / rate, {{m_before, "m is not stored for the next step."}});
  }
}

const Assignment assignment_3(3,
                              {{"squared_error", check_squared_error},
                               {"squared_error_backward", check_squared_error_backward},
                               {"softmax", check_softmax},
                               {"cross_entropy", check_cross_entropy, "softmax"},
                               {"cross_entropy_backward", check_cross_entropy_backward, "softmax"},
                               {"sgd_step", check_sgd_step}});

}  // namespace
}  // namespace course::check
