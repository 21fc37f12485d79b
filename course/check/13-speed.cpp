#include <neuma/base/isa.h>

#include "check.h"
#include <array>
#include <ctime>

namespace course::check {
namespace {

/// With lesson 3's small weights.
Mlp random_mlp(int inputs, int hidden, int outputs) {
  const float first = 1 / std::sqrt(inputs), second = 1 / std::sqrt(hidden);
  return {random_matrix(inputs, hidden, first), random_vector(hidden, first),
          random_matrix(hidden, outputs, second), random_vector(outputs, second)};
}

Mlp zeros_like(const Mlp& net) {
  return {Matrix(net.w1.rows, net.w1.columns), Vector(net.b1.size()),
          Matrix(net.w2.rows, net.w2.columns), Vector(net.b2.size())};
}

Matrix hidden_of(const Mlp& net, const Matrix& x) {
  return engine::sigmoid(engine::dense(x, net.w1, net.b1));
}

Matrix outputs_of(const Mlp& net, const Matrix& x) {
  return engine::sigmoid(engine::dense(hidden_of(net, x), net.w2, net.b2));
}

void check_mlp_predict() {
  given("N = 5, I = 4, H = 3, K = 2");
  const Mlp net = random_mlp(4, 3, 2);
  const Matrix x = random_matrix(5, 4);
  expect("y", mlp_predict(net, x), outputs_of(net, x),
         {{engine::dense(hidden_of(net, x), net.w2, net.b2), "The output's sigmoid is missing."},
          {engine::sigmoid(engine::dense(engine::dense(x, net.w1, net.b1), net.w2, net.b2)),
           "The hidden layer's sigmoid is missing."}});
}

/// From m = 0, one step leaves the gradient in m.
void check_first_step(Mlp net, const Matrix& x, const Matrix& t) {
  given("N = 5, I = 4, H = 3, K = 2, and the first step");
  Mlp moved = net, m = zeros_like(net);
  const float loss = train_step(moved, m, x, t, 2, 0.9F);
  const auto forward = [&] { return engine::squared_error(outputs_of(net, x), t); };
  expect(
      "the loss", loss, forward(),
      {{engine::squared_error(outputs_of(moved, x), t), "Return the loss from before the step."}});
  const Matrix h = hidden_of(net, x), y = outputs_of(net, x);
  const Numbers dy = 2 * (y - t) / x.rows, da2 = dy * y * (1 - y);
  const auto dw_of = [](const Matrix& input, const Numbers& d) {
    return engine::product(transposed(input), d.matrix());
  };
  const auto dh_by = [&](const Matrix& w2) {
    return engine::product(da2.matrix(), transposed(w2));
  };
  const char* const skipped = "This array took no step with its own momentum. All four need one.";
  expect_gradient(
      "m.w2", m.w2, slopes(net.w2, 1, forward),
      {{net.w2 * 0, skipped}, {dw_of(h, dy), "The way back skips the output's sigmoid."}});
  expect_gradient("m.b2", m.b2, slopes(net.b2, 1, forward), {{net.b2 * 0, skipped}});
  expect_gradient("m.w1", m.w1, slopes(net.w1, 1, forward),
                  {{net.w1 * 0, skipped},
                   {dw_of(x, dh_by(net.w2)), "The way back skips the hidden layer's sigmoid."},
                   {dw_of(x, dh_by(moved.w2) * h * (1 - h)),
                    "The gradient went back through the new w2. Take the steps last."}});
  expect_gradient("m.b1", m.b1, slopes(net.b1, 1, forward), {{net.b1 * 0, skipped}});
}

int right_answers(const Matrix& y) {
  int right = 0;
  for (int n = 0; n < y.size(); ++n) right += (y[n] > 0.5F) == (n % 2 == 1) ? 1 : 0;
  return right;
}

/// The student's code and the engine take the same batches from the same first weights.
void train_genre_mlp() {
  constexpr int batch = 32, training = 3 * batch, test = 24, epochs = 10;
  constexpr float rate = 0.05F;
  given("the genre MLP: N = 32, I = 768, H = 300, K = 1");
  allow_seconds(60);
  const Matrix tracks = engine::beat_matrices(training + test, training);
  Matrix styles(batch, 1);
  for (int n = 0; n < batch; ++n) styles[n] = n % 2;
  List<Matrix> x;
  for (int n = 0; n < epochs * training; n += batch)
    x.push_back(rows_of(tracks, n % training, batch));

  Mlp net = random_mlp(tracks.columns, 300, 1), ours = net, m = zeros_like(net);
  Vector losses;
  for (const Matrix& rows : x) losses.push_back(train_step(net, m, rows, styles, rate, 0.9F));
  expect("each step's loss", losses,
         engine::train(ours, x, List<Matrix>(x.size(), styles), rate, 0.9F));
  const Matrix unseen = rows_of(tracks, training, test);
  remark(cat("Your code trained the genre MLP on ", training, " synthetic tracks, for ", epochs,
             " epochs."));
  remark(cat("Its loss fell from ", neuma::fixed(losses[0], 4), " to ",
             neuma::fixed(losses[losses.size() - 1], 4), ", step for step as the engine's."));
  remark(cat("Of ", test, " unseen tracks it gets ", right_answers(outputs_of(net, unseen)),
             " right, and the engine ", right_answers(outputs_of(ours, unseen)), '.'));
}

void check_train_step() {
  Mlp net = random_mlp(4, 3, 2), ours = net, m = zeros_like(net);
  const Matrix x = random_matrix(5, 4, 2), t = (random_matrix(5, 2, 0.5F) + 0.5).matrix();
  check_first_step(net, x, t);
  given("N = 5, I = 4, H = 3, K = 2, and three steps");
  for (int step = 0; step < 3; ++step) train_step(net, m, x, t, 2, 0.7F);
  engine::train(ours, {x, x, x}, {t, t, t}, 2, 0.7F);
  const Slip slip{Symptom::any,
                  "The gradient is right. Hand `rate` and `momentum` on, in that order."};
  expect("w1", net.w1, ours.w1, {slip});
  expect("b1", net.b1, ours.b1, {slip});
  expect("w2", net.w2, ours.w2, {slip});
  expect("b2", net.b2, ours.b2, {slip});
  train_genre_mlp();
}

void check_dense_fused() {
  given("N = 5, I = 40, J = 7");
  const Matrix x = random_matrix(5, 40), w = random_matrix(40, 7);
  const Vector b = random_vector(7);
  const Matrix got = dense_fused(x, w, b), y = engine::dense(x, w, b);
  expect("y", got, y, {{y - b, "The bias is missing."}});
  if (neuma::active_isa() == neuma::Isa::baseline)
    return remark("The engine runs without FMA here, so the last bits were not compared.");
  if (std::ranges::equal(got, y)) return;
  wrong("y is right but for its last bits",
        std::ranges::equal(got, (engine::product(x, w) + b).values)
            ? "The bias comes last here. Start the sum with it."
            : "It is rounded otherwise. Take std::fma, on floats, in the order of i.");
}

/// By the best of five rounds, in CPU time.
std::string speed_of(Matrix (*product)(const Matrix&, const Matrix&), const Matrix& a,
                     const Matrix& b) {
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const std::clock_t start = std::clock();
    double calls = 0, seconds = 0;
    for (; seconds < 0.01; ++calls) {
      product(a, b);
      seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    }
    best = std::max(best, 2e-9 * calls * a.size() * b.columns / seconds);
  }
  const std::string speed = neuma::fixed(best, 1);
  return cat(std::string(7 - std::min<int>(speed.size(), 7), ' '), speed, "  ");
}

void check_multiply() {
  const auto check = [](int m, int k, int n, Slips slips) {
    given(cat("M = ", m, ", K = ", k, ", N = ", n));
    const Matrix a = random_matrix(m, k), b = random_matrix(k, n);
    expect("c", multiply(a, b), engine::product(a, b), slips);
  };
  // 48 is a multiple of most tiles' sizes. Then one size at a time is not.
  check(48, 48, 48, {});
  check(48, 96, 144,
        {{Symptom::any,
          "Square matrices are right. A row of a has K numbers, and a "
          "row of b or c has N."}});
  const Slip rows{Symptom::any, "Round sizes are right. Mind the rows below the last whole tile."};
  const Slip columns{Symptom::any,
                     "Round sizes are right. Mind the columns past the last whole tile."};
  const Slip depth{Symptom::any, "Round sizes are right. Mind the k past the last whole block."};
  check(37, 48, 48, {rows});
  check(48, 48, 53, {columns});
  check(48, 43, 48, {depth});
  for (const auto& [m, k, n] :
       {std::array{7, 5, 19}, {1, 1, 1}, {1, 301, 3}, {67, 2, 131}, {601, 3, 2}, {2, 3, 1101}})
    check(m, k, n, {});

  allow_seconds(60);
  check(32, 768, 300, {});
  const Matrix a = random_matrix(32, 768), b = random_matrix(768, 300);
  remark("GFLOP/s on one core, for the genre MLP's product of [32, 768] by [768, 300]:");
  remark(speed_of(multiply, a, b) + "yours");
  const neuma::Isa best = neuma::active_isa();
  neuma::use_isa(neuma::Isa::baseline);
  remark(speed_of(engine::product, a, b) +
         "neuma, with the instructions that yours is compiled for");
  neuma::use_isa(best);
  if (best != neuma::Isa::baseline)
    remark(cat(speed_of(engine::product, a, b), "neuma, with ", name_of(best)));
}

const Assignment assignment_13(13, {{"mlp_predict", check_mlp_predict, "dense sigmoid"},
                                    {"train_step", check_train_step,
                                     "dense dense_dx dense_dw dense_db sigmoid sigmoid_backward "
                                     "squared_error squared_error_backward sgd_step"},
                                    {"dense_fused", check_dense_fused},
                                    {"multiply", check_multiply}});

}  // namespace
}  // namespace course::check
