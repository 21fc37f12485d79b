// The choice of instruction set at run time.
//
// A file named *.simd.cpp is compiled once per set. It fills a table of function pointers:
//
//     template <>
//     const SpectrumKernels& kernels_for<SpectrumKernels, simd::isa>() {
//       static constexpr SpectrumKernels table = {.analyse = analyse};
//       return table;
//     }
//
// and other files call `kernels<SpectrumKernels>().analyse(...)`.
#pragma once

namespace neuma {

enum class Isa { baseline, avx2, avx512, neon, wasm };

/// What every CPU of the target runs. A browser takes a module whole or not at all, so WebAssembly
/// has just the one set.
#if defined(__wasm__)
inline constexpr Isa least_isa = Isa::wasm;
#else
inline constexpr Isa least_isa = Isa::baseline;
#endif

const char* name_of(Isa isa);
bool is_supported(Isa isa);
/// The set in use: the one that the environment's NEUMA_ISA names, else the best that the CPU has.
Isa active_isa();
/// Changes the set for the whole process, between computations. Throws if the CPU lacks it.
void use_isa(Isa isa);

template <class Table, Isa isa>
const Table& kernels_for();

template <class Table>
const Table& kernels() {
  [[maybe_unused]] const Isa isa = active_isa();
#if defined(__x86_64__)
  if (isa == Isa::avx512) return kernels_for<Table, Isa::avx512>();
  if (isa == Isa::avx2) return kernels_for<Table, Isa::avx2>();
#elif defined(__aarch64__)
  if (isa == Isa::neon) return kernels_for<Table, Isa::neon>();
#endif
  return kernels_for<Table, least_isa>();
}

}  // namespace neuma
