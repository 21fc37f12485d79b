#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/isa_extensions.h>

#include <atomic>
#include <cstdlib>

namespace neuma {
namespace {

constexpr Isa best_first[] = {Isa::avx512, Isa::avx2, Isa::neon, least_isa};

Isa initial_isa() {
  const char* variable = std::getenv("NEUMA_ISA");
  const std::string wanted = lower(variable != nullptr ? variable : "");
  std::vector<std::string> supported;
  for (const Isa isa : best_first) {
    if (!is_supported(isa)) continue;
    if (wanted.empty() || wanted == name_of(isa)) return isa;
    supported.emplace_back(name_of(isa));
  }
  fail("NEUMA_ISA is \"", wanted, "\", but this CPU runs only ", join(supported, ", "));
}

std::atomic<Isa>& chosen() {
  static std::atomic<Isa> isa = initial_isa();
  return isa;
}

std::atomic<bool> extensions_allowed = true;

}  // namespace

const char* name_of(Isa isa) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512", "neon", "wasm"};
  return names[static_cast<int>(isa)];
}

bool is_supported(Isa isa) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == Isa::avx2) return avx2;
#if defined(NEUMA_EMULATE_AVX512)
  if (isa == Isa::avx512) return avx2;
#endif
  if (isa == Isa::avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  }
#elif defined(__aarch64__)
  if (isa == Isa::neon) return true;
#endif
  return isa == least_isa;
}

Isa active_isa() { return chosen().load(std::memory_order_relaxed); }

void use_isa(Isa isa) {
  if (!is_supported(isa)) fail("this CPU lacks the instruction set ", name_of(isa));
  chosen().store(isa, std::memory_order_relaxed);
}

bool has_extension([[maybe_unused]] Extension extension) {
#if defined(__x86_64__)
  return extensions_allowed.load(std::memory_order_relaxed) &&
         (extension == Extension::bf16 ? __builtin_cpu_supports("avx512bf16")
                                       : __builtin_cpu_supports("avx512vnni"));
#else
  return false;
#endif
}

void allow_extensions(bool allowed) { extensions_allowed = allowed; }

}  // namespace neuma
