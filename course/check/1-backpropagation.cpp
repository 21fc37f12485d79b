#include "check.h"

namespace course::check {
namespace {

constexpr const char* overwritten = "Only the sum's last term is there. Did you write = for +=?";

/// N, I and J. With a square w, a swapped index shows in the numbers.
constexpr int dense_sizes[][3] = {{2, 3, 3}, {3, 5, 4}, {1, 2, 7}};

struct DenseCase {
  explicit DenseCase(const int (&size)[3])
      : x(random_matrix(size[0], size[1])),
        w(random_matrix(size[1], size[2])),
        dy(random_matrix(size[0], size[2])),
        b(random_vector(size[2])) {
    given(cat("N = ", size[0], ", I = ", size[1], ", J = ", size[2]));
  }
  Numbers operator()() const { return engine::dense(x, w, b); }

  Matrix x, w, dy;
  Vector b;
};

/// a b, with only the last term of each sum.
Matrix last_term(const Matrix& a, const Matrix& b) {
  return engine::product(engine::columns_of(a, a.columns - 1, 1), rows_of(b, b.rows - 1, 1));
}

void check_dense() {
  for (const auto& size : dense_sizes) {
    const auto [x, w, dy, b] = DenseCase(size);
    const Matrix y = engine::dense(x, w, b), swapped = w.rows == w.columns ? transposed(w) : w;
    expect("y", dense(x, w, b), y,
           {{y - b, "The bias is missing."},
            {y + b * (w.rows - 1), "The bias is added for every i. Add it once."},
            {last_term(x, w), overwritten},
            {last_term(x, w) + b, overwritten},
            {engine::dense(x, swapped, b), "The weights are transposed: w(i, j) is input first."}});
  }
}

void check_dense_dx() {
  for (const auto& size : dense_sizes) {
    DenseCase c(size);
    const Matrix swapped = c.w.rows == c.w.columns ? c.w : transposed(c.w);
    expect_gradient("dx", dense_dx(c.w, c.dy), slopes(c.x, c.dy, c),
                    {{last_term(c.dy, transposed(c.w)), overwritten},
                     {engine::product(c.dy, swapped),
                      "The weights are transposed: it is w(i, j) here too, but j is summed."}});
  }
}

void check_dense_dw() {
  for (const auto& size : dense_sizes) {
    DenseCase c(size);
    const Matrix dw = slopes(c.w, c.dy, c);
    expect_gradient("dw", dense_dw(c.x, c.dy), dw,
                    {{last_term(transposed(c.x), c.dy), overwritten},
                     {transposed(dw), "dw is transposed. Like w, it has a row for each input."},
                     {dw / c.x.rows, "This is the samples' mean. Take their sum."}});
  }
}

void check_dense_db() {
  for (const auto& size : dense_sizes) {
    DenseCase c(size);
    const Vector db = slopes(c.b, c.dy, c);
    expect_gradient("db", dense_db(c.dy), db,
                    {{c.dy.row(c.dy.rows - 1), overwritten},
                     {row_sums(c.dy), "This sums each row. Sum each column, over the samples."},
                     {db / c.x.rows, "This is the samples' mean. Take their sum."}});
  }
}

/// None is near ReLU's kink.
Matrix activation_input() {
  given("x = [-2, 0.5, 3; 1.5, -0.25, -1]");
  return {2, 3, Vector{-2, 0.5F, 3, 1.5F, -0.25F, -1}.data()};
}

void check_relu() {
  const Matrix x = activation_input();
  expect("y", relu(x), engine::relu(x),
         {{x - engine::relu(x), "This keeps the negative values. Keep the positive ones."}});
  for (const float size : {1e6F, 1e-9F}) {
    given(cat("x = [", size, ", 0, ", -size, ']'));
    expect("y", relu(as_row({size, 0, -size})), as_row({size, 0, 0}),
           {{Symptom::any,
             "Ordinary values are right. Every x above 0 is kept, however large or small."}});
  }
}

void check_relu_backward() {
  Matrix x = activation_input();
  const Matrix dy(2, 3, Vector{0.5F, -1, 2, 0.3F, -0.7F, 1}.data());
  expect_gradient("dx", relu_backward(x, dy), slopes(x, dy, [&] { return engine::relu(x); }),
                  {{engine::relu(x) / x, "This is the slope alone. Multiply it by dy."},
                   {engine::relu(dy), "This tests the sign of dy. It is x that decides."},
                   {engine::relu(x) / x * engine::relu(dy),
                    "A negative dy is lost. It is x alone that decides."},
                   {engine::relu(x) * dy, "Where x > 0 the slope is 1, not x."}});
  given("x = [0, 1e-9, -1e-9, 1e6], dy = [1, 2, 3, 40]");
  expect("dx", relu_backward(as_row({0, 1e-9F, -1e-9F, 1e6F}), as_row({1, 2, 3, 40})),
         as_row({0, 2, 0, 40}),
         {{as_row({1, 2, 0, 40}), "At x = 0 the slope is 0: the test is >, not >=."},
          {Symptom::any,
           "Ordinary values are right. The test is x > 0 and no more, and dy passes whole."}});
}

void check_sigmoid() {
  Matrix x = activation_input();
  expect("y", sigmoid(x), engine::sigmoid(x),
         {{1 - engine::sigmoid(x), "This falls as x rises. The exponent is -x."}});
  given("x = [-200, 200]");
  x = as_row({-200, 200});
  expect("y", sigmoid(x), engine::sigmoid(x),
         {{Symptom::not_finite, "e^x overflows. 1 / (1 + e^-x) is safe: 1 / infinity is 0."}});
}

void check_sigmoid_backward() {
  Matrix x = activation_input();
  given("y [2, 3]");
  const Matrix y = engine::sigmoid(x), twice = engine::sigmoid(y), dy = random_matrix(2, 3);
  expect_gradient("dx", sigmoid_backward(y, dy), slopes(x, dy, [&] { return engine::sigmoid(x); }),
                  {{y * (1 - y), "This is the slope alone. Multiply it by dy."},
                   {dy * twice * (1 - twice), "y is the sigmoid already. Do not take it again."}});
}

const Assignment assignment_1(1, {{"dense", check_dense},
                                  {"dense_dx", check_dense_dx},
                                  {"dense_dw", check_dense_dw},
                                  {"dense_db", check_dense_db},
                                  {"relu", check_relu},
                                  {"relu_backward", check_relu_backward},
                                  {"sigmoid", check_sigmoid},
                                  {"sigmoid_backward", check_sigmoid_backward}});

}  // namespace
}  // namespace course::check
