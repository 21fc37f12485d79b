#include "check.h"

namespace course::check {
namespace {

Numbers root(const Numbers& x) {
  return each(x, [](float value) { return std::sqrt(value); });
}

void check_adam_step() {
  constexpr float rate = 0.2F;
  // The last weight's gradient is about as small as epsilon.
  const Matrix gradients = (random_matrix(4, 5) * Vector{1, 3, 0.1F, 1, 1e-7F}).matrix();
  const Vector start = random_vector(5, 0.1F);
  Vector w = start, m(5), v(5);
  for (int step = 1; step <= gradients.rows; ++step) {
    given(cat("step ", step, " from m = v = 0, rate = 0.2"));
    const Vector g = gradients.row(step - 1), before = w;
    const Numbers new_m = 0.9 * m + 0.1 * g, new_v = 0.999 * v + 0.001 * g * g;
    const Numbers m_hat = new_m / (1 - std::pow(0.9, step));
    const Numbers v_hat = new_v / (1 - std::pow(0.999, step));
    const Vector old_m = m, old_v = v;
    adam_step(w, m, v, g, step, rate);
    const char* const stored = "The corrected value is stored. Keep the hats apart from m and v.";
    expect("m", m, new_m,
           {{old_m, "m is not stored for the next step."},
            {m_hat, stored},
            {0.9 * old_m + g, "Unlike SGD's, Adam's m takes only 0.1 of g."}});
    expect("v", v, new_v,
           {{old_v, "v is not stored for the next step."},
            {v_hat, stored},
            {0.999 * old_v + 0.001 * g, "v follows the square of g."}});
    const auto moved = [&](const Numbers& top, const Numbers& bottom) {
      return before - rate * top / (bottom + 1e-8);
    };
    const Numbers m_late = new_m / (1 - std::pow(0.9, step + 1));
    const Numbers v_late = new_v / (1 - std::pow(0.999, step + 1));
    const char* const late = "This takes the power step + 1. `step` is counted from 1 already.";
    // The epsilon that would explain the last weight's step.
    const float epsilon = (rate * m_hat / (before - w) - root(v_hat)).values[g.size() - 1];
    const Vector after = engine::after_adam(start, rows_of(gradients, 0, step), rate);
    expect("w", w, after,
           {{moved(new_m, root(new_v)), "There is no bias correction: the step takes the hats."},
            {moved(m_hat, root(new_v)), "v has no bias correction."},
            {moved(new_m, root(v_hat)), "m has no bias correction."},
            {moved(new_m / 0.1, root(new_v / 0.001)), "The correction takes the power `step`."},
            {moved(m_late, root(v_late)), late},
            {moved(m_late, root(v_hat)), late},
            {moved(m_hat, root(v_late)), late},
            {moved(m_hat, v_hat), "The square root of v_hat is missing."},
            {moved(m_hat, root(v_hat + 1e-8)), "1e-8 belongs outside the square root."},
            {before - rate * m_hat / root(v_hat), "The 1e-8 is missing: a gradient may be 0."},
            {2 * before - after, "This climbs the loss. Subtract the step."},
            {before - rate * m_hat / (root(v_hat) + epsilon),
             "What is added to the root of v_hat should be 1e-8."}});
  }
}

/// Random numbers that drop what the engine drops.
Matrix numbers_for(const Matrix& x, float rate) {
  given(cat("N = ", x.rows, ", C = ", x.columns, ", rate = ", rate));
  Matrix u = (random_matrix(x.rows, x.columns, 0.49F) + 0.5).matrix();
  const Matrix y = engine::dropout(x, rate);
  for (int i = 0; i < u.size(); ++i) u[i] = y[i] == 0 ? u[i] * rate : rate + u[i] * (1 - rate);
  return u;
}

/// `drop` is either pass, for a u at the rate and on both sides of it.
void check_border(const char* name,
                  neuma::FunctionRef<Matrix(const Matrix&, const Matrix&, float)> drop) {
  given("u = [0.75, 0.7499, 0.7501, 0], rate = 0.75");
  expect(name, drop(as_row({1, 2, 3, 4}), as_row({0.75F, 0.7499F, 0.7501F, 0}), 0.75F),
         as_row({4, 0, 12, 0}),
         {{as_row({0, 0, 12, 0}), "A u equal to the rate is kept: the test is <, not <=."}});
}

void check_dropout() {
  for (const float rate : {0.3F, 0.0F}) {
    const Matrix x = random_matrix(4, 5), u = numbers_for(x, rate), y = engine::dropout(x, rate);
    expect("y", dropout(x, u, rate), y,
           {{y * (1 - rate), "The mean shrinks. Divide what is kept by 1 - rate."},
            {y * (1 - rate) / rate, "This divides by the rate. The share kept is 1 - rate."},
            {y * (1 - rate) * (1 - rate), "Divide by 1 - rate, rather than multiply."},
            {x / (1 - rate) - y, "This keeps what should be dropped."},
            {x / (1 - rate) * each(u, [&](float a) { return a > 1 - rate ? 0 : 1; }),
             "This drops where u > 1 - rate. Drop where u < rate."}});
  }
  check_border("y",
               [](const Matrix& x, const Matrix& u, float rate) { return dropout(x, u, rate); });
}

void check_dropout_backward() {
  constexpr float rate = 0.3F;
  Matrix x = random_matrix(4, 5);
  const Matrix u = numbers_for(x, rate), dy = random_matrix(4, 5);
  const Matrix dx = slopes(x, dy, [&] { return engine::dropout(x, rate); });
  const char* const unmasked = "What was dropped had no effect, so its gradient is 0.";
  expect_gradient("dx", dropout_backward(u, rate, dy), dx,
                  {{dx * (1 - rate), "The factor 1 / (1 - rate) acts on the gradient too."},
                   {dy, unmasked},
                   {dy / (1 - rate), unmasked}});
  check_border("dx", [](const Matrix& d, const Matrix& numbers, float share) {
    return dropout_backward(numbers, share, d);
  });
}

Matrix normalised(const Matrix& x, const Vector& gain, const Vector& bias) {
  return engine::forward("layernorm", x, {gain, bias});
}

Matrix z_of(const Matrix& x) { return normalised(x, Vector(x.columns, 1), Vector(x.columns)); }

/// Each row's mean, in every column.
Numbers means(const Numbers& x) {
  const int columns = x.shape[1];
  return engine::product(x.matrix(), Matrix(columns, columns, 1.0F / columns));
}

/// The variances are about as small as epsilon, and the last is 0.
Matrix flat_rows() {
  given("N = 3, C = 5, and rows that vary by only 0.005, or not at all");
  Matrix x = random_matrix(3, 5, 0.005F);
  std::fill_n(&x(2, 0), x.columns, 0);
  return x;
}
constexpr const char* no_epsilon =
    "Ordinary rows are right. Add 1e-5 to the variance, inside the root.";
constexpr const char* one_fewer = "The variance divides by C - 1. Divide by C.";

void check_layer_norm() {
  const Vector gain = random_vector(5), bias = random_vector(5);
  given("N = 3, C = 5");
  const Matrix x = (random_matrix(3, 5, 2) + 1).matrix(), z = z_of(x);
  const Numbers centred = x - means(x);
  expect("y", layer_norm(x, gain, bias), normalised(x, gain, bias),
         {{z, "The gain and the bias are missing."},
          {z * gain, "The bias is missing."},
          {z + bias, "The gain is missing."},
          {z * gain * std::sqrt(0.8) + bias, one_fewer},
          {z * z / centred * gain + bias, "This divides by the variance, and not by its root."},
          {transposed(z_of(transposed(x))) * gain + bias,
           "This normalises each column, as batch norm does. Take each row."}});
  const Matrix flat = flat_rows();
  expect("y", layer_norm(flat, gain, bias), normalised(flat, gain, bias),
         {{Symptom::any, no_epsilon}});
}

void check_layer_norm_dx() {
  given("N = 3, C = 5");
  Matrix x = random_matrix(3, 5, 2);
  const Matrix dy = random_matrix(3, 5), z = z_of(x);
  const Vector gain = random_vector(5), bias(5);
  const Matrix dx = slopes(x, dy, [&] { return normalised(x, gain, bias); });
  const Numbers dz = dy * gain, s = (x - means(x)) / z;
  expect_gradient(
      "dx", layer_norm_dx(x, gain, dy), dx,
      {{dz / s, "The mean and s are taken as constants, but they depend on x."},
       {dx + means(dz) / s, "The way through the mean is missing: mean of dz."},
       {dx + z * means(dz * z) / s, "The way through s is missing: z * mean of (dz z)."},
       {dx * s, "The division by s is missing."},
       {(dz - means(dz) - 0.8 * z * means(dz * z)) / s * std::sqrt(0.8), one_fewer},
       {dx / s, "This divides by the variance, and not by its root."},
       {dz / s + 5 * (dx - dz / s), "These are sums over the row. Take means."},
       {slopes(x, dy, [&] { return z_of(x); }), "The gain is missing from dz."}});
  // A numeric gradient's step would be larger than these values.
  const Matrix flat = flat_rows();
  expect("dx", layer_norm_dx(flat, gain, dy),
         flat * 0 + engine::backward("layernorm", flat, {gain, bias}, dy)[0],
         {{Symptom::any, no_epsilon}});
}

const Assignment assignment_9(9, {{"adam_step", check_adam_step},
                                  {"dropout", check_dropout},
                                  {"dropout_backward", check_dropout_backward, "dropout"},
                                  {"layer_norm", check_layer_norm},
                                  {"layer_norm_dx", check_layer_norm_dx, "layer_norm"}});

}  // namespace
}  // namespace course::check
