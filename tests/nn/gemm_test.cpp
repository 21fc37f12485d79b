#include <neuma/base/isa.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/course/course.h>
#include <neuma/nn/kernels/autocast.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/sparse_product.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tests/support/support.h>

#include <bit>
#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

struct Sizes {
  std::size_t m, n, k;
};

constexpr Sizes odd_sizes[] = {{1, 1, 1},     {1, 300, 37},   {2, 33, 5},   {7, 16, 3},
                               {13, 81, 19},  {5, 64, 70},    {50, 50, 50}, {33, 211, 300},
                               {9, 70, 1100}, {401, 17, 130}, {3, 5, 0},    {37, 50, 800},
                               {16, 2, 513}};

/// bias + a b by the plain loop, with one rounding per term as the kernels have.
course::Matrix plain_product(Sizes s, const float* a, const float* b, const float* bias) {
  return course::dense_fused(course::Matrix(s.m, s.k, a), course::Matrix(s.k, s.n, b),
                             {bias, bias + s.n});
}

std::vector<float> transposed(const std::vector<float>& x, std::size_t rows, std::size_t columns) {
  std::vector<float> result(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) result[i % columns * rows + i / columns] = x[i];
  return result;
}

/// To 8 significant bits, ties to even.
std::vector<float> in_bfloat16(std::vector<float> values) {
  for (float& x : values) {
    int exponent = 0;
    const float fraction = std::frexp(x, &exponent);
    x = std::abs(x) < 0x1p-126F ? 0 : std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
  }
  return values;
}

void check_every_form(Sizes s, ComputePrecision precision) {
  INFO(s.m, " x ", s.n, " x ", s.k);
  const auto a = test::random_floats(s.m * s.k, 1);
  const auto b = test::random_floats(s.k * s.n, 2);
  const auto bias = test::random_floats(s.n, 3);
  const auto a_t = transposed(a, s.m, s.k);
  const auto b_t = transposed(b, s.k, s.n);
  const auto expected =
      precision == ComputePrecision::f32
          ? plain_product(s, a.data(), b.data(), bias.data())
          : plain_product(s, in_bfloat16(a).data(), in_bfloat16(b).data(), bias.data());
  const ConstMatrix left = row_major(a.data(), s.m, s.k);
  const ConstMatrix right = row_major(b.data(), s.k, s.n);
  const ConstMatrix right_t = row_major(b_t.data(), s.n, s.k);
  const ConstMatrix start = every_row(bias.data());

  const auto check = [&](const auto& product) {
    std::vector<float> c(s.m * s.n, NAN);
    with_workers([&] { product(row_major(c.data(), s.m, s.n)); });
    CHECK(test::largest_difference(c, expected) <= (active_isa() == Isa::baseline ? 1e-4 : 0));
  };
  for (const int threads : {1, 3}) {
    test::with_threads(threads, [&] {
      test::for_each_isa([&] {
        const Autocast autocast(precision);
        std::vector<float> factor(Factor::size(s.k, s.n));
        std::vector<float> panels(packed_size(s.k, s.n) + packed_size(s.n, s.k));
        check([&](Matrix c) { multiply(c, left, right, start); });
        check([&](Matrix c) { multiply(c, left, pack(panels.data(), right), start); });
        check([&](Matrix c) { multiply(c, left, pack_transposed(panels.data(), right_t), start); });
        check([&](Matrix c) { multiply_by_transposed(c, left, right_t, start); });
        check([&](Matrix c) {
          multiply_by_transposed(c, left, pack(panels.data(), right_t), start);
        });
        check([&](Matrix c) {
          Factor(factor.data(), pack(panels.data(), right), false).multiply(c, left, start);
        });
        check([&](Matrix c) {
          Factor(factor.data(), pack(panels.data(), right_t), true).multiply(c, left, start);
        });
        check([&](Matrix c) {
          multiply_transposed(c, row_major(a_t.data(), s.k, s.m), right, start);
        });
      });
    });
  }
}

}  // namespace

TEST_CASE("every form of the product agrees with the plain loop, bit for bit where there is FMA") {
  for (const Sizes s : odd_sizes) check_every_form(s, ComputePrecision::f32);
}

TEST_CASE("in bfloat16, every form agrees with the plain loop on rounded operands") {
  for (const Sizes s : odd_sizes) check_every_form(s, ComputePrecision::bf16);
  for (const Sizes s : {Sizes{3, 50'000, 1}, {60, 900, 257}})
    check_every_form(s, ComputePrecision::bf16);
}

TEST_CASE("in bfloat16, ties, denormals, infinities and NaN come out alike on every CPU") {
  constexpr float tiny = 0x1p-126F;
  const float odd_nan = std::bit_cast<float>(0x7FFFFFFFU);  // Rounding its bits would give -0.
  // a0 b0 + a1 b1, and the result.
  const float cases[][5] = {{1 + 0x1p-8F, 1, 0, 0, 1},
                            {1 + 0x3p-8F, 1, 0, 0, 1 + 0x1p-6F},
                            {0x0.fffffep-126F, 0x1p100F, 0, 0, 0},
                            {tiny, 0.5F, tiny, 0.5F, 0},
                            {tiny, 1.5F, tiny, -1, 0},
                            {tiny, 1, tiny, 0.5F, 1.5F * tiny},
                            {0x1p127F, -1, 0x1p127F, 2, 0x1p127F},
                            {0x1.fffffep127F, 1, 0, 0, INFINITY},
                            {INFINITY, 1, INFINITY, -1, NAN},
                            {odd_nan, 1, 0, 0, NAN}};
  test::for_each_isa([&] {
    if (active_isa() == Isa::baseline) return;
    for (const auto& [a0, b0, a1, b1, expected] : cases) {
      const float a[] = {a0, a1}, b[] = {b0, b1};
      float c = 1;
      {
        const Autocast autocast(ComputePrecision::bf16);
        multiply(row_major(&c, 1, 1), row_major(a, 1, 2), row_major(b, 2, 1));
      }
      const std::string facts = cat(a0, ' ', b0, ' ', a1, ' ', b1, ": ", c);
      INFO(facts);
      CHECK((std::isnan(expected) ? std::isnan(c) : c == expected));
    }
  });
}

TEST_CASE("a product that skips zeros has the bits of the plain loop, whichever factor has them") {
  const Sizes s{211, 275, 150};
  for (const bool in_a : {true, false}) {
    auto a = test::random_floats(s.m * s.k, 1), b = test::random_floats(s.k * s.n, 2);
    const auto bias = test::random_floats(s.n, 3);
    std::vector<float> c(s.m * s.n);
    const Product dense{row_major(c.data(), s.m, s.n), row_major(a.data(), s.m, s.k),
                        row_major(b.data(), s.k, s.n), every_row(bias.data())};
    CHECK(!multiply_if_sparse(dense));
    for (float& value : in_a ? a : b) value = value > 0.5F ? value : 0;
    const auto a_t = transposed(a, s.m, s.k), b_t = transposed(b, s.k, s.n);
    const auto expected = plain_product(s, a.data(), b.data(), bias.data());
    const auto check = [&](bool a_transposed, bool b_transposed) {
      std::vector<float> sums(s.n), expected_sums(s.n);
      Product p = dense;
      if (a_transposed) p.a = row_major(a_t.data(), s.k, s.m);
      if (b_transposed) p.b = row_major(b_t.data(), s.n, s.k);
      p.a_transposed = a_transposed;
      p.b_transposed = b_transposed;
      p.b_sums = sums.data();
      c.assign(c.size(), NAN);
      with_workers([&] { CHECK(multiply_if_sparse(p)); });
      CHECK(test::largest_difference(c, expected) <= (active_isa() == Isa::baseline ? 1e-4 : 0));
      add_column_sums(expected_sums.data(), dense.b);
      CHECK(sums == expected_sums);
    };
    for (const int threads : {1, 3}) {
      test::with_threads(threads, [&] {
        test::for_each_isa([&] {
          check(true, false);
          for (const bool b_transposed : {false, true}) {
            if (in_a) check(false, b_transposed);
          }
        });
      });
    }
  }
}
