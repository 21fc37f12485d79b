// The most that one core can do: 16 independent fused multiply-adds on registers, and nothing else.
#include <neuma/base/isa.h>

#include <benchmark/benchmark.h>

namespace {

constexpr int rounds = 100000;

#define EACH_REGISTER(instruction) \
  ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr"

#if defined(__x86_64__)
void clear_registers() {
  asm volatile("vzeroall"
               :
               :
               : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                 "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}
#endif

/// Returns the lanes of a register.
[[gnu::noinline]] int spin() {
#if defined(__x86_64__)
  clear_registers();
  const bool wide = neuma::active_isa() == neuma::Isa::avx512;
  for (int i = 0; i < rounds && wide; ++i)
    asm volatile(EACH_REGISTER("vfmadd231ps %zmm\\r,%zmm\\r,%zmm\\r"));
  for (int i = 0; i < rounds && !wide; ++i)
    asm volatile(EACH_REGISTER("vfmadd231ps %ymm\\r,%ymm\\r,%ymm\\r"));
  clear_registers();
  return wide ? 16 : 8;
#else
  for (int i = 0; i < rounds; ++i) {
    asm volatile(EACH_REGISTER("fmla v\\r\\().4s,v\\r\\().4s,v\\r\\().4s")
                 :
                 :
                 : "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
  }
  return 4;
#endif
}

void fma_peak(benchmark::State& state) {
  if (neuma::active_isa() == neuma::Isa::baseline) return state.SkipWithError("no FMA");
  while (state.KeepRunning()) state.counters["flops"] = 2.0 * 16 * rounds * spin();
}

BENCHMARK(fma_peak)->UseRealTime();

}  // namespace
