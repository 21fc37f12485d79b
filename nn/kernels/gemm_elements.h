// What the operands of a tile can be made of. All move about as 32-bit words, typed as floats, so
// one tile serves them all. Instructions beyond a set's own are written as assembly, which needs no
// flag.
#pragma once

#include <neuma/base/simd.h>

namespace neuma::nn {
namespace {

using namespace simd;
using std::size_t;

/// A word is a float.
struct Singles {
  static constexpr size_t depth = 1;  // The steps of depth in a word.

  NEUMA_INLINE static Vec load_b(const float* b) { return load(b); }
  NEUMA_INLINE static Vec multiply_add(Vec a, Vec b, Vec sum) { return fma(a, b, sum); }

  /// To bfloat16, as AVX512-BF16 rounds: to nearest, ties to even, and a denormal to zero.
  NEUMA_INLINE static Vec rounded(Vec x) {
    const Bits bits = as_bits(x);
    const Vec nearest = as_floats((bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U);
    return select(abs(x) >= 0x1p-126F, nearest, x * 0.0F);  // NaN stays NaN.
  }
  /// Rounds 32 steps of depth that lie along a row.
  NEUMA_INLINE static void store_along(float* to, Vec first, Vec second) {
    store_down(to, lanes, first, second);
  }
  /// Rounds two steps of depth, a row each.
  NEUMA_INLINE static void store_down(float* to, size_t row_step, Vec first, Vec second) {
    store(to, rounded(first));
    store(to + row_step, rounded(second));
  }
};

/// In b, a word is two 16-bit floats (base/half.h) of neighbouring columns. They widen exactly.
struct Halves {
  NEUMA_INLINE_LONG static Vec load_b(const float* b) {
    using Narrow = std::uint16_t __attribute__((vector_size(2 * width)));
    Vec wide;
    NEUMA_EACH_PART (i) {
      Narrow narrow;
      __builtin_memcpy(&narrow, reinterpret_cast<const char*>(b) + i * sizeof narrow,
                       sizeof narrow);
#if (defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)) || defined(NEUMA_SET_avx2)
      // F16C is older than AVX2, on every maker's CPUs.
      asm("vcvtph2ps %1, %0" : "=v"(wide.part[i]) : "v"(narrow));
#elif defined(NEUMA_SET_neon)
      wide.part[i] = vcvt_f32_f16(vreinterpret_f16_u16(narrow));
#else
      const BitRegister half = __builtin_convertvector(narrow, BitRegister);
      const auto size = IntRegister(half & 0x7FFF);
      const Register value = size < 0x400 ? __builtin_convertvector(size, Register) * 0x1p-24F
                                          : Register((size << 13) + (112 << 23));
      wide.part[i] = Register(BitRegister(value) | half >> 15 << 31);
#endif
    }
    return wide;
  }
  NEUMA_INLINE static Vec multiply_add(Vec a, Vec b, Vec sum) { return fma(a, b, sum); }
};

#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
/// A word is two bfloat16 values, with the earlier step in its upper half. VDPBF16PS adds the upper
/// halves' product to the sum and then the lower ones', which is the two FMAs that `Singles` makes.
struct Bf16Pairs {
  static constexpr size_t depth = 2;

  NEUMA_INLINE static Vec load_b(const float* b) { return load(b); }
  NEUMA_INLINE static Vec multiply_add(Vec a, Vec b, Vec sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.part[0]) : "v"(a.part[0]), "v"(b.part[0]));
    return sum;
  }

  /// Of the 32 rounded values, word i gets those numbered `upper[i]` and `lower[i]`.
  NEUMA_INLINE static Vec rounded(Vec first, Vec second, Bits upper, Bits lower) {
    __m512i both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first.part[0]), "v"(second.part[0]));
    first.part[0] =
        Register(_mm512_permutexvar_epi16(__m512i((upper << 16 | lower).part[0]), both));
    return first;
  }
  NEUMA_INLINE static void store_along(float* to, Vec first, Vec second) {
    store(to, rounded(first, second, lane_numbers() * 2U, lane_numbers() * 2U + 1U));
  }
  NEUMA_INLINE static void store_down(float* to, size_t /*row_step*/, Vec first, Vec second) {
    store(to, rounded(first, second, lane_numbers(), lane_numbers() + 16U));
  }
};
#else
using Bf16Pairs = Singles;
#endif

}  // namespace
}  // namespace neuma::nn
