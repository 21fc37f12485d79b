#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/tests/support/support.h>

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
std::vector<float> plain_product(Sizes s, const float* a, const float* b, const float* bias) {
  std::vector<float> c(s.m * s.n);
  for (std::size_t i = 0; i < c.size(); ++i) {
    float sum = bias[i % s.n];
    for (std::size_t k = 0; k < s.k; ++k)
      sum = std::fma(a[i / s.n * s.k + k], b[k * s.n + i % s.n], sum);
    c[i] = sum;
  }
  return c;
}

std::vector<float> transposed(const std::vector<float>& x, std::size_t rows, std::size_t columns) {
  std::vector<float> result(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) result[i % columns * rows + i / columns] = x[i];
  return result;
}

}  // namespace

TEST_CASE("every form of the product agrees with the plain loop, bit for bit where there is FMA") {
  for (const Sizes s : odd_sizes) {
    INFO(s.m, " x ", s.n, " x ", s.k);
    const auto a = test::random_floats(s.m * s.k, 1);
    const auto b = test::random_floats(s.k * s.n, 2);
    const auto bias = test::random_floats(s.n, 3);
    const auto a_t = transposed(a, s.m, s.k);
    const auto b_t = transposed(b, s.k, s.n);
    const auto expected = plain_product(s, a.data(), b.data(), bias.data());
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
          std::vector<float> panels(packed_size(s.k, s.n) + packed_size(s.n, s.k));
          check([&](Matrix c) { multiply(c, left, right, start); });
          check([&](Matrix c) { multiply(c, left, pack(panels.data(), right), start); });
          check(
              [&](Matrix c) { multiply(c, left, pack_transposed(panels.data(), right_t), start); });
          check([&](Matrix c) { multiply_by_transposed(c, left, right_t, start); });
          check([&](Matrix c) {
            multiply_by_transposed(c, left, pack(panels.data(), right_t), start);
          });
          check([&](Matrix c) {
            multiply_transposed(c, row_major(a_t.data(), s.k, s.m), right, start);
          });
        });
      });
    }
  }
}
