// The most that one core can do: independent fused multiply-adds on registers, and nothing else.
#include <neuma/base/isa.h>

#include <benchmark/benchmark.h>

namespace {

constexpr int chains = 12;
constexpr int rounds = 100000;

/// Returns the floating-point operations done.
template <int lanes>
[[gnu::always_inline]] inline double spin() {
  using Register [[gnu::vector_size(4 * lanes)]] = float;
  Register sums[chains] = {};
  const Register zero = {};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Register& sum : sums) {
#if defined(__x86_64__)
      asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(zero));
#else
      asm volatile("fmla %0.4s, %1.4s, %1.4s" : "+w"(sum) : "w"(zero));
#endif
    }
  }
  return 2.0 * lanes * chains * rounds;
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double spin_avx512() { return spin<16>(); }
[[gnu::target("avx2,fma")]] double spin_avx2() { return spin<8>(); }
double spin_widest() {
  return neuma::active_isa() == neuma::Isa::avx512 ? spin_avx512() : spin_avx2();
}
#else
double spin_widest() { return spin<4>(); }
#endif

void fma_peak(benchmark::State& state) {
  if (neuma::active_isa() == neuma::Isa::baseline) return state.SkipWithError("no FMA");
  while (state.KeepRunning()) state.counters["flops"] = spin_widest();
}

BENCHMARK(fma_peak)->UseRealTime();

}  // namespace
