#include "check.h"
#include <array>

namespace course::check {
namespace {

struct ConvolutionCase {
  explicit ConvolutionCase(const std::array<int, 4>& size)
      : x(random_matrix(size[0], size[1])),
        dy(random_matrix(size[0] - size[2] + 1, size[3])),
        w(random_taps(size[2], size[1], size[3])),
        b(random_vector(size[3])) {
    given(cat("T = ", x.rows, ", C = ", x.columns, ", K = ", w.size(), ", F = ", b.size()));
  }
  Numbers operator()() const { return engine::convolution(x, w, b); }

  Matrix x, dy;
  Taps w;
  Vector b;
};
constexpr std::array<int, 4> convolution_sizes[] = {{7, 2, 3, 4}, {4, 3, 4, 2}, {3, 2, 1, 1}};

Taps flipped(Taps w) {
  std::reverse(w.begin(), w.end());
  return w;
}

void check_convolution() {
  for (const auto& size : convolution_sizes) {
    const auto [x, dy, w, b] = ConvolutionCase(size);
    const Matrix y = engine::convolution(x, w, b);
    Taps last(w.size(), Matrix(x.columns, b.size()));
    for (int f = 0; f < b.size(); ++f)
      last[w.size() - 1](x.columns - 1, f) = w[w.size() - 1](x.columns - 1, f);
    const Matrix last_only = engine::convolution(x, last, b);
    const char* const assigned = "Only the last tap's last channel counts. Did you write = for +=?";
    expect(
        "y", convolution(x, w, b), y,
        {{y - b, "The bias is missing."},
         {y + b * (w.size() - 1), "The bias is added for every tap. Add it once."},
         {rows_of(y, 0, y.rows - 1), "The last window is missing: T - K + 1 of them fit."},
         {engine::convolution(x, flipped(w), b), "The taps are reversed: w[k] meets x(t + k, c)."},
         {last_only, assigned},
         {last_only - b, assigned}});
  }
}

void check_convolution_dx() {
  for (const auto& size : convolution_sizes) {
    ConvolutionCase c(size), reversed = c;
    reversed.w = flipped(c.w);
    const Matrix dx = slopes(c.x, c.dy, c);
    const Matrix got = convolution_dx(c.w, c.dy);
    if (got.rows == c.dy.rows && got.rows != dx.rows)
      expect("dx", got, dx, {{Symptom::any, "dx has the T steps of x, K - 1 more than dy."}});
    // The last step lies in one window only, so it gets one term for each filter.
    const int f = c.b.size() - 1;
    const Numbers last_term = transposed(c.w[c.w.size() - 1]).row(f) * c.dy[c.dy.size() - 1];
    const bool assigns = got.size() == dx.size() && f > 0 &&
                         std::abs(got[got.size() - 1] - last_term.values[dx.columns - 1]) < 1e-6;
    expect_gradient(
        "dx", got, dx,
        {{slopes(reversed.x, c.dy, reversed), "The taps are reversed: w[k] hands to dx(t + k, c)."},
         {assigns ? got : dx, "Each term replaces the one before. Did you write = for +=?"}});
  }
}

void check_convolution_dw() {
  for (const auto& size : convolution_sizes) {
    ConvolutionCase c(size);
    Matrix last_dy(c.dy.rows, c.dy.columns);
    for (int f = 0; f < c.b.size(); ++f) last_dy(c.dy.rows - 1, f) = c.dy(c.dy.rows - 1, f);
    Taps dw, last_window;
    for (Matrix& tap : c.w) {
      dw.push_back(slopes(tap, c.dy, c));
      last_window.push_back(slopes(tap, last_dy, c));
    }
    expect_gradient(
        "dw", convolution_dw(c.x, c.dy), dw,
        {{last_window, "Only the last window counts. Did you write = for +=?"},
         {flipped(dw), "The taps are reversed: dw[k] takes x(t + k, c)."},
         {Taps(dw.size(), dw[0]), "Every tap reads x(t, c). Tap k reads x(t + k, c)."},
         {Taps(dw.begin(), dw.end() - 1), "A tap is missing: dy has T - K + 1 steps."}});
  }
}

Matrix pooling_input() {
  given("y = [1, -3, 0.5; 4, -1, 0; 2, -2, 3; -5, -4, 1]");
  return {4, 3, Vector{1, -3, 0.5F, 4, -1, 0, 2, -2, 3, -5, -4, 1}.data()};
}

Vector maxima(const Matrix& y) { return engine::forward("globalmax", y); }

/// Calls `check` with winners in the first and the last step, and with huge and tiny values.
void at_the_edges(neuma::FunctionRef<void(const Matrix&, const Slip&)> check) {
  const Matrix y(3, 2, Vector{-1, -4, -3, -5, -2, -2}.data());
  given("y = [-1, -4; -3, -5; -2, -2]");
  check(y, {Symptom::any, "The first or the last step may win. Search them all."});
  for (const float size : {1e6F, 1e-9F}) {
    given(cat("y = [-1, -4; -3, -5; -2, -2] times ", size));
    check((y * size).matrix(),
          {Symptom::any,
           "Ordinary values are right. Start the search from step 0, and compare with a plain >."});
  }
}

void check_max_pool() {
  for (const Matrix& y : {pooling_input(), rows_of(pooling_input(), 0, 3)}) {
    given(cat("y [", y.rows, ", 3], of which one filter is all negative"));
    expect(
        "p", max_pool(y), maxima(y),
        {{maxima(engine::relu(y)), "The search starts from 0, but all values may be negative."},
         {maxima(transposed(y)), "This is each step's largest. Take each filter's, over time."}});
  }
  at_the_edges(
      [](const Matrix& y, const Slip& slip) { expect("p", max_pool(y), maxima(y), {slip}); });
}

void check_max_pool_backward() {
  Matrix y = pooling_input();
  const Vector dp = {0.5F, -2, 3};
  const Matrix dy = slopes(y, dp, [&] { return maxima(y); });
  expect_gradient("dy", max_pool_backward(y, dp), dy,
                  {{y * 0 + dp, "Every step gets the gradient. Only the winner should."},
                   {dy / dp, "The winner gets 1. It should get dp[f]."}});
  at_the_edges([](const Matrix& edges, const Slip& slip) {
    expect("dy", max_pool_backward(edges, {1, 2}),
           edges * 0 + engine::backward("globalmax", edges, {}, {1, 2})[0], {slip});
  });
  given("y = [7, -1; 7, 2; 3, 2], which has equal maxima");
  y = Matrix(3, 2, Vector{7, -1, 7, 2, 3, 2}.data());
  expect("dy", max_pool_backward(y, {1, 2}),
         y * 0 + engine::backward("globalmax", y, {}, {1, 2})[0],
         {{Symptom::any, "Among equal values, only the first gets the gradient."}});
}

const Assignment assignment_5(5, {{"convolution", check_convolution, "dense"},
                                  {"convolution_dx", check_convolution_dx, "dense_dx"},
                                  {"convolution_dw", check_convolution_dw, "dense_dw"},
                                  {"max_pool", check_max_pool},
                                  {"max_pool_backward", check_max_pool_backward, "max_pool"}});

}  // namespace
}  // namespace course::check
