#include "check.h"
#include <array>

namespace course::check {
namespace {

Matrix causal(const Matrix& x, const Taps& w, const Vector& b) {
  return engine::forward(cat("conv ", b.size(), ' ', w.size(), " causal"), x,
                         engine::weights_of(w, b));
}

void check_stream_convolution() {
  for (const auto& [taps, block] :
       {std::array{4, 12}, {4, 6}, {4, 4}, {4, 3}, {4, 2}, {4, 1}, {2, 1}, {1, 3}}) {
    const Matrix x = random_matrix(12, 2);
    Taps w = random_taps(taps, 2, 3), reversed = w;
    std::reverse(reversed.begin(), reversed.end());
    const Vector b = random_vector(3);
    const Matrix whole = causal(x, w, b);
    Matrix past(taps - 1, 2);
    for (int t = 0; t < x.rows; t += block) {
      given(cat("C = 2, F = 3, K = ", taps, ", and block ", t / block + 1, " of B = ", block));
      const Matrix piece = rows_of(x, t, block), y = rows_of(whole, t, block);
      const Matrix got = stream_convolution(past, piece, w, b);
      if (t == 0) {
        expect(
            "y", got, y,
            {{y - b, "The bias is missing."},
             {causal(piece, reversed, b), "The taps are reversed: the last one is the present."},
             {rows_of(whole, taps - 1, x.rows - taps + 1), "Put the past in front of the block."}});
      }
      expect(
          "y", got, y,
          {{causal(piece, w, b), "Each block starts from silence. Store the newest rows in past."},
           {Symptom::any,
            block >= taps
                ? "The first block is right, so past has the wrong rows. Keep the last K - 1."
                : "Long blocks are right. After a short one, past keeps some of its old rows."}});
    }
    if (block == x.rows) continue;  // A second block gives a better hint.
    expect("past", past, rows_of(x, x.rows - taps + 1, taps - 1),
           {{Symptom::any, "y is right. Keep the last K - 1 rows in past, oldest first."}});
  }
}

/// One column's largest weight is negative, and one column is small.
Matrix weights_to_round() {
  given("w = [0.9, -0.31, 0.004; 0.27, -2, -0.013; -0.52, 1.1, 0.02; 0.06, 0.77, 0.0075]");
  const Vector w = {0.9F,   -0.31F, 0.004F, 0.27F, -2,    -0.013F,
                    -0.52F, 1.1F,   0.02F,  0.06F, 0.77F, 0.0075F};
  return {4, 3, w.data()};
}

void check_int8_scales() {
  const Matrix w = weights_to_round();
  const Vector scales = engine::quantize(w).scales;
  expect(
      "scales", int8_scales(w), scales,
      {{engine::forward("globalmax", w).row(0) / 127,
        "A negative weight can be the largest in size."},
       {Vector{0, 2.0F / 127, 0},
        "The sizes are cut to whole numbers. Without std::, abs takes an int."},
       {scales * 127 / 128, "A byte reaches -128 but not 128. Divide by 127."},
       {1 / scales, "This is the inverse. A weight is about its byte times the scale."},
       {Vector(3, scales[1]), "All outputs share one scale here. Give each column its own."},
       {engine::quantize(transposed(w)).scales, "These are the rows' scales. Take the columns'."}});
  given("w = [1e-6, 0; -2e-6, 0]");
  expect("scales", int8_scales(Matrix(2, 2, Vector{1e-6F, 0, -2e-6F, 0}.data())),
         Vector{2e-6F, 0} / 127,
         {{Vector{1e-6F, 0} / 127, "The last row is left out of the search."},
          {Symptom::any, "Ordinary weights are right. A scale has no floor, and may be 0."}});
}

void check_quantize() {
  const Matrix w = weights_to_round();
  const auto [q, scales] = engine::quantize(w);
  const Numbers exact = w / scales;
  expect("q", quantize(w, scales), q,
         {{each(exact, [](float a) { return std::trunc(a); }),
           "Converting to a byte cuts toward 0. Use std::round first."},
          {each(exact, [](float a) { return std::trunc(a + 0.5F); }),
           "Adding 0.5 rounds only positive numbers. Use std::round."}});
  given("w = [1, 0, 3, 5e-12], scales = [0.125, 0, 0, 1e-12]");
  expect(
      "q", quantize(as_row({1, 0, 3, 5e-12F}), {0.125F, 0, 0, 1e-12F}), as_row({8, 0, 0, 5}),
      {{Symptom::any, "q is 0 where the scale is exactly 0. Any other scale divides as it is."}});
}

void check_dense_int8() {
  const Matrix w = weights_to_round(), x = random_matrix(2, 4);
  given("N = 2, I = 4, J = 3");
  const Vector b = random_vector(3);
  const auto [q, scales] = engine::quantize(w);
  const Matrix y = engine::dense_int8(x, w, b);
  expect("y", dense_int8(x, q, scales, b), y,
         {{y - b, "The bias is missing."},
          {(y - b) / scales + b, "The scale is missing."},
          {y - b + b * scales, "The bias is scaled too. Add it afterwards."}});
}

const Assignment assignment_12(12, {{"stream_convolution", check_stream_convolution, "convolution"},
                                    {"int8_scales", check_int8_scales},
                                    {"quantize", check_quantize},
                                    {"dense_int8", check_dense_int8}});

}  // namespace
}  // namespace course::check
