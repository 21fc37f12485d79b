// Products of row-major matrices, so that packing counts, as it does for the peers.
#include <neuma/base/floats.h>
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/gemm.h>

#include <benchmark/benchmark.h>

namespace {

using namespace neuma;

void sgemm(benchmark::State& state, std::size_t m, std::size_t n, std::size_t k) {
  Floats a(m * k);
  Floats b(k * n);
  Floats c(m * n);
  Random random(1);
  for (Floats* matrix : {&a, &b}) {
    for (float& value : *matrix) value = static_cast<float>(random.uniform());
  }
  with_workers([&] {
    while (state.KeepRunning()) {
      nn::multiply(nn::row_major(c.data(), m, n), nn::row_major(a.data(), m, k),
                   nn::row_major(b.data(), k, n));
    }
  });
}

const bool registered = [] {
  constexpr std::size_t sizes[][3] = {{32, 300, 768},  {768, 300, 32},    {50, 50, 50},
                                      {45000, 50, 70}, {192, 256, 768},   {128, 800, 200},
                                      {16, 768, 256},  {4096, 1024, 256}, {1024, 1024, 1024}};
  for (const auto& [m, n, k] : sizes) {
    benchmark::RegisterBenchmark(cat("sgemm_", m, 'x', n, 'x', k).c_str(), sgemm, m, n, k)
        ->UseRealTime();
  }
  return true;
}();

}  // namespace
