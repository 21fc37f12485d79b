// One matrix product, C = A B, from the textbook's loops to the engine's kernel. Each is timed on
// one thread, by the best of several runs in CPU time. See docs/course/13-speed.md.
//
//     examples/matrix_product [N]     for N x N matrices; 400, and a multiple of 16
#include <neuma/api/outputs.h>
#include <neuma/base/floats.h>
#include <neuma/base/function_ref.h>
#include <neuma/base/isa.h>
#include <neuma/base/random.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>

using namespace neuma;
using std::size_t;

namespace {

/// Four floats in one register, which every x86-64 and AArch64 CPU has.
using Four = float __attribute__((vector_size(16), aligned(4), may_alias));
Four& four_at(float* place) { return *reinterpret_cast<Four*>(place); }
Four four_at(const float* place) { return *reinterpret_cast<const Four*>(place); }

/// Each addition waits for the one before, and B is read down its columns.
void textbook(float* c, const float* a, const float* b, size_t n) {
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) {
      float sum = 0;
      for (size_t k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

/// Now B is read along its rows, and neighbouring additions are independent.
void along_rows(float* c, const float* a, const float* b, size_t n) {
  std::fill(c, c + n * n, 0);
  for (size_t i = 0; i < n; ++i) {
    for (size_t k = 0; k < n; ++k) {
      const float factor = a[i * n + k];
      for (size_t j = 0; j < n; ++j) c[i * n + j] += factor * b[k * n + j];
    }
  }
}

/// The same, four columns at once.
void in_vectors(float* c, const float* a, const float* b, size_t n) {
  std::fill(c, c + n * n, 0);
  for (size_t i = 0; i < n; ++i) {
    for (size_t k = 0; k < n; ++k) {
      const float factor = a[i * n + k];
      for (size_t j = 0; j < n; j += 4) four_at(c + i * n + j) += factor * four_at(b + k * n + j);
    }
  }
}

/// A tile of 2 x 16 sums stays in eight registers along the whole of k, and is stored once.
void in_tiles(float* c, const float* a, const float* b, size_t n) {
  for (size_t j = 0; j < n; j += 16) {
    for (size_t i = 0; i < n; i += 2) {
      Four sums[8] = {};
      for (size_t k = 0; k < n; ++k) {
#pragma GCC unroll 8
        for (size_t s = 0; s < 8; ++s)
          sums[s] += a[(i + s / 4) * n + k] * four_at(b + k * n + j + s % 4 * 4);
      }
#pragma GCC unroll 8
      for (size_t s = 0; s < 8; ++s) four_at(c + (i + s / 4) * n + j + s % 4 * 4) = sums[s];
    }
  }
}

void engine(float* c, const float* a, const float* b, size_t n) {
  nn::multiply(nn::row_major(c, n, n), nn::row_major(a, n, n), nn::row_major(b, n, n));
}

/// The CPU time of one call: the best of five rounds, each of which lasts at least 20 ms.
double seconds_for(FunctionRef<void()> work) {
  double best = INFINITY;
  for (int round = 0; round < 5; ++round) {
    const std::clock_t start = std::clock();
    for (int calls = 1, batch = 1;; calls += batch *= 2) {
      for (int call = 0; call < batch; ++call) work();
      const double passed = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      if (passed < 0.02) continue;
      best = std::min(best, passed / calls);
      break;
    }
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("matrix_product.svg");
  const size_t n = Arguments{argc, argv}.whole(1, "N", 400, 16, 2048);
  if (n % 16 != 0) fail("expected a multiple of 16, found ", n);
  Floats a(n * n), b(n * n), expected(n * n);
  Random random(1);
  for (Floats* matrix : {&a, &b}) {
    for (float& value : *matrix) value = random.uniform(-1, 1);
  }
  textbook(expected.data(), a.data(), b.data(), n);

  std::printf("Synthetic matrices of %zu x %zu.\nproduct             GFLOP/s  largest difference\n",
              n, n);
  std::vector<std::string> names;
  train::Group speeds;
  const auto measure = [&](const std::string& name, decltype(textbook)* product) {
    Floats c(n * n);
    const double seconds = seconds_for([&] { product(c.data(), a.data(), b.data(), n); });
    float difference = 0;
    for (size_t i = 0; i < n * n; ++i)
      difference = std::max(difference, std::abs(c[i] - expected[i]));
    names.push_back(name);
    speeds.values.push_back(2e-9 * n * n * n / seconds);
    std::printf("%-18s%9.1f%20.1g\n", name.c_str(), speeds.values.back(), difference);
  };
  measure("textbook", textbook);
  measure("along rows", along_rows);
  measure("in vectors", in_vectors);
  measure("in tiles", in_tiles);
  for (const Isa isa : {Isa::baseline, Isa::neon, Isa::avx2, Isa::avx512}) {
    if (!is_supported(isa)) continue;
    use_isa(isa);
    measure(cat("neuma, ", name_of(isa)), engine);
  }

  train::save_picture(
      "matrix_product.svg",
      {train::horizontal_bar_chart(
          {cat("A product of ", n, " x ", n, " matrices, on one core"), {"GFLOP/s"}}, names,
          {speeds})});
  std::puts("Saved matrix_product.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "matrix_product: %s\n", printable(error.what()).c_str());
  return 1;
}
