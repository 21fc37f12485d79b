// The engine's layers and optimizers beside the course's solutions, forward and backward, at sizes
// that fill no vector or tile evenly.
#include <neuma/base/text.h>
#include <neuma/course/check/engine.h>
#include <neuma/tests/support/support.h>

using namespace course;

namespace {

using neuma::cat;
using neuma::test::for_each_isa;
using neuma::test::largest_difference;

Matrix random(int rows, int columns, int seed, float spread = 1) {
  Matrix x(rows, columns, neuma::test::random_floats(rows * columns, seed).data());
  for (float& value : x) value *= spread;
  return x;
}

Matrix random_weights(int inputs, int outputs, int seed) {
  return random(inputs, outputs, seed, 1 / std::sqrt(inputs));
}

/// `gradients` starts with that of x, and may end before the weights do.
void compare(const std::string& layers, const Matrix& x, const List<Vector>& weights,
             const Vector& y, const Vector& dy, const List<Vector>& gradients) {
  INFO(layers);
  for_each_isa([&] {
    CHECK(largest_difference(engine::forward(layers, x, weights), y) < 1e-5);
    const List<Vector> found = engine::backward(layers, x, weights, dy);
    for (int n = 0; n < gradients.size(); ++n) {
      CAPTURE(n);
      if (gradients[n].size() > 0) CHECK(largest_difference(found[n], gradients[n]) < 3e-5);
    }
  });
}

TEST_CASE("dense layers, activations, layer norm and max pooling agree with plain loops") {
  const Matrix x = random(21, 37, 1), dx = random(21, 37, 2), dy = random(21, 19, 3);
  const Matrix w = random_weights(37, 19, 4);
  const Vector b = random(1, 19, 5), gain = random(1, 37, 6), bias = random(1, 37, 7);
  compare("dense 19", x, {w, b}, dense(x, w, b), dy,
          {dense_dx(w, dy), dense_dw(x, dy), dense_db(dy)});
  compare("relu", x, {}, relu(x), dx, {relu_backward(x, dx)});
  compare("sigmoid", x, {}, sigmoid(x), dx, {sigmoid_backward(sigmoid(x), dx)});
  compare("layernorm", x, {gain, bias}, layer_norm(x, gain, bias), dx,
          {layer_norm_dx(x, gain, dx)});
  compare("globalmax", x, {}, max_pool(x), gain, {max_pool_backward(x, gain)});
}

TEST_CASE("a convolution agrees with plain loops") {
  const Matrix x = random(23, 7, 1), dy = random(21, 19, 2);
  const Taps w = {random_weights(7, 19, 3), random_weights(7, 19, 4), random_weights(7, 19, 5)};
  const Vector b = random(1, 19, 6);
  compare("conv 19 3 valid", x, engine::weights_of(w, b), convolution(x, w, b), dy,
          {convolution_dx(w, dy), engine::weights_of(convolution_dw(x, dy), b)[0], dense_db(dy)});
}

TEST_CASE("an LSTM agrees with plain loops through time") {
  const Matrix x = random(23, 7, 1), dy = random(23, 19, 2);
  const Lstm weights{random_weights(7, 76, 3), random_weights(19, 76, 4), random(1, 76, 5)};
  const List<Cell> cells = lstm(x, weights);
  Vector y;
  for (const Cell& cell : cells) {
    for (const float h : cell.h) y.push_back(h);
  }
  const Lstm d = lstm_backward(x, weights, cells, dy);
  compare("lstm 19", x, engine::weights_of(weights), y, dy, {{}, d.w, d.b, d.u, d.b});
}

TEST_CASE("one head of attention agrees with plain loops") {
  const Matrix q = random(45, 7, 1), k = random(45, 7, 2), v = random(45, 7, 3);
  const Matrix dy = random(45, 7, 4), zeros(45, 7);
  const auto [dq, dk, dv] = attention_backward(q, k, v, dy);
  compare("attention 3 45", engine::side_by_side({q, k, v}), engine::one_head(45, 7),
          engine::side_by_side({attention(q, k, v), zeros, zeros}),
          engine::side_by_side({dy, zeros, zeros}), {engine::side_by_side({dq, dk, dv})});
}

TEST_CASE("attention over many blocks of queries is the sum that its header states") {
  constexpr int time = 101, heads = 2, width = 19, channels = heads * width, window = 37;
  const Matrix x = random(time, channels, 1), position = random(heads, window, 2);
  const Matrix in = random_weights(channels, 3 * channels, 3);
  const Matrix out = random_weights(channels, channels, 4);
  const Vector in_bias = random(1, 3 * channels, 5), out_bias = random(1, channels, 6);
  const Matrix qkv = dense(x, in, in_bias);
  List<Matrix> attended;
  for (int head = 0; head < heads; ++head) {
    const auto part = [&](int n) {
      return engine::columns_of(qkv, n * channels + head * width, width);
    };
    Matrix scores = attention_scores(part(0), part(1));
    for (int t = 0; t < time; ++t) {
      for (int s = 0; s <= t; ++s)
        scores(t, s) += t - s < window ? position(head, window - 1 - (t - s)) : -INFINITY;
    }
    attended.push_back(dense(causal_softmax(scores), part(2), Vector(width)));
  }
  const Matrix y = dense(engine::side_by_side(attended), out, out_bias);
  for_each_isa([&] {
    CHECK(largest_difference(engine::forward(cat("attention ", heads, ' ', window), x,
                                             {in, in_bias, out, out_bias, position}),
                             y) < 1e-5);
  });
}

TEST_CASE("losses and optimizers agree with plain loops") {
  const Matrix z = random(5, 37, 1, 4), t = random(5, 37, 2);
  const Integers labels = {0, 36, 16, 15, 7};
  const Vector start = random(1, 37, 3);
  Vector by_sgd = start, by_adam = start, momentum(37), m(37), v(37);
  for (int step = 0; step < t.rows; ++step) {
    sgd_step(by_sgd, momentum, t.row(step), 0.1F, 0.9F);
    adam_step(by_adam, m, v, t.row(step), step + 1, 0.1F);
  }
  for_each_isa([&] {
    CHECK(engine::squared_error(z, t) == doctest::Approx(squared_error(z, t)));
    CHECK(engine::cross_entropy(z, labels) == doctest::Approx(cross_entropy(z, labels)));
    CHECK(largest_difference(engine::after_sgd(start, t, 0.1F, 0.9F), by_sgd) < 1e-6);
    CHECK(largest_difference(engine::after_adam(start, t, 0.1F), by_adam) < 1e-5);
  });
}

}  // namespace
