// The instructions of Arm's DSP extension, which treat a word as four bytes or as two halves, and
// the same in plain C++ for other CPUs.
#pragma once

#include <neuma/nn/kernels/quantized.h>

#include <bit>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace neuma::nn::packed_bytes {

#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__ARM_FP)

/// Bytes 0 and 2, or with `odd` 1 and 3, as halves.
template <int odd>
[[gnu::always_inline]] inline std::uint32_t widen(std::uint32_t x) {
  asm("uxtb16 %0, %1, ror %2" : "=r"(x) : "r"(x), "I"(8 * odd));
  return x;
}

/// sum + the products of the halves of x with those signed bytes of w.
template <int odd>
[[gnu::always_inline]] inline std::int32_t add_pair(std::int32_t sum, std::uint32_t x,
                                                    std::uint32_t w) {
  asm("sxtb16 %0, %1, ror %2" : "=r"(w) : "r"(w), "I"(8 * odd));
  asm("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(x), "r"(w));
  return sum;
}

/// The low halves of a and b, and their high ones.
[[gnu::always_inline]] inline std::uint32_t low_halves(std::uint32_t a, std::uint32_t b) {
  asm("pkhbt %0, %1, %2, lsl #16" : "=r"(a) : "r"(a), "r"(b));
  return a;
}
[[gnu::always_inline]] inline std::uint32_t high_halves(std::uint32_t a, std::uint32_t b) {
  asm("pkhtb %0, %2, %1, asr #16" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

[[gnu::always_inline]] inline std::uint32_t larger_bytes(std::uint32_t a, std::uint32_t b) {
  asm("uqsub8 %0, %1, %2" : "=r"(b) : "r"(b), "r"(a));
  return a + b;
}

/// Ties go to the even one, and NaN to zero.
[[gnu::always_inline]] inline std::uint8_t nearest_byte(float x) {
  asm("vcvtr.s32.f32 %0, %0" : "+t"(x));
  return static_cast<std::uint8_t>(__builtin_arm_usat(std::bit_cast<std::int32_t>(x), 8));
}

/// sums[j rows + i] = the product of window i with filter j, for a multiple of 4 filters.
///
/// A tile takes all 14 registers: 8 sums, 2 words each of x and W, and their pointers. A compiler
/// would spill some. Counters are on the stack, so the loop is unrolled 16 times, and is entered
/// where the rest of the pairs begins. A single window takes two panels at once.
template <int rows>
[[gnu::always_inline]] inline void sum_products(std::int32_t* sums, const Word* x, const Word* w,
                                                std::size_t pairs, std::size_t filters) {
  const struct {
    const Word* x_end;
    std::size_t pairs;
    const Word* x;
    std::int32_t *sums, *sums_end;
    const Word* w;
  } job{x + pairs * rows, pairs, x, sums, sums + filters * rows, w};
  asm volatile(R"(
      push {r0-r12, lr}
      ldm %0, {r0, r1, r2, r3, r7, r8}
      lsls r4, r1, #2          @ The bytes of a panel.
      negs r1, r1
      and r1, r1, #15
      mov r5, #(3f - 2f) / 16
      adr r6, 2f
      mla r1, r1, r5, r6
      orr r1, r1, #1           @ Where the loop is entered.
      push {r0, r1, r2, r3, r7}
  1:  .irp sum, r0, r1, r2, r3
      movs \sum, #0
      .endr
      .if %c1 > 1
      .irp sum, r4, r5, r6, r7
      movs \sum, #0
      .endr
      .endif
      ldrd r10, r9, [sp, #4]
      bx r10
  2:  .rept 16
      .if %c1 > 1
      ldr lr, [r8], #4
      ldrd r10, r11, [r9], #8
      sxtb16 r12, lr
      sxtb16 lr, lr, ror #8
      smlad r0, r10, r12, r0
      smlad r1, r11, r12, r1
      smlad r4, r10, lr, r4
      smlad r5, r11, lr, r5
      ldrd r10, r11, [r9], #8
      smlad r2, r10, r12, r2
      smlad r3, r11, r12, r3
      smlad r6, r10, lr, r6
      smlad r7, r11, lr, r7
      .else
      ldr r11, [r8, r4]
      ldr lr, [r8], #4
      ldr r10, [r9], #4
      sxtb16 r12, lr
      sxtb16 lr, lr, ror #8
      smlad r0, r10, r12, r0
      smlad r1, r10, lr, r1
      sxtb16 r12, r11
      sxtb16 r11, r11, ror #8
      smlad r2, r10, r12, r2
      smlad r3, r10, r11, r3
      .endif
      .endr
  3:  ldr r10, [sp]
      cmp r9, r10
      bne 2b
      ldrd r10, r11, [sp, #12]
      .if %c1 > 1
      stm r10!, {r0-r7}
      .else
      stm r10!, {r0-r3}
      add r8, r4
      .endif
      str r10, [sp, #12]
      cmp r10, r11
      bne 1b
      add sp, #20
      pop {r0-r12, lr})"
               :
               : "r"(&job), "i"(rows)
               : "cc", "memory");
}

#else

template <int odd>
inline std::uint32_t widen(std::uint32_t x) {
  return x >> 8 * odd & 0x00FF00FF;
}

template <int odd>
inline std::int32_t add_pair(std::int32_t sum, std::uint32_t x, std::uint32_t w) {
  return sum + static_cast<std::int16_t>(x) * static_cast<std::int8_t>(w >> 8 * odd) +
         static_cast<std::int16_t>(x >> 16) * static_cast<std::int8_t>(w >> (16 + 8 * odd));
}

inline std::uint32_t low_halves(std::uint32_t a, std::uint32_t b) { return (a & 0xFFFF) | b << 16; }
inline std::uint32_t high_halves(std::uint32_t a, std::uint32_t b) {
  return a >> 16 | (b & 0xFFFF0000);
}

inline std::uint32_t larger_bytes(std::uint32_t a, std::uint32_t b) {
  using Bytes = std::uint8_t __attribute__((vector_size(4)));
  return std::bit_cast<std::uint32_t>(Bytes(a) > Bytes(b) ? Bytes(a) : Bytes(b));
}

inline std::uint8_t nearest_byte(float x) {
  x = x > 0 ? x : 0;
  // Adding 2^23 rounds to a whole number, and leaves it in the lowest bits.
  return static_cast<std::uint8_t>(std::bit_cast<std::uint32_t>((x < 255 ? x : 255) + 0x1p23F));
}

template <int rows>
inline void sum_products(std::int32_t* sums, const Word* x, const Word* w, std::size_t pairs,
                         std::size_t filters) {
  for (std::size_t j = 0; j < filters; j += 2, w += pairs, sums += std::ptrdiff_t{2} * rows) {
    using Sums = std::int32_t __attribute__((vector_size(4 * quantized_tile)));
    Sums even = {}, odd = {};
    for (std::size_t k = 0; k < pairs; ++k) {
#if defined(__SSE2__)
      if constexpr (rows == 4) {
        const __m128i windows = _mm_loadu_si128(reinterpret_cast<const __m128i*>(x + k * rows));
        const __m128i both = _mm_set1_epi32(static_cast<int>(w[k]));
        even += Sums(_mm_madd_epi16(windows, _mm_srai_epi16(_mm_slli_epi16(both, 8), 8)));
        odd += Sums(_mm_madd_epi16(windows, _mm_srai_epi16(both, 8)));
        continue;
      }
#endif
      for (int i = 0; i < rows; ++i) {
        even[i] = add_pair<0>(even[i], x[k * rows + i], w[k]);
        odd[i] = add_pair<1>(odd[i], x[k * rows + i], w[k]);
      }
    }
    __builtin_memcpy(sums, &even, rows * sizeof *sums);
    __builtin_memcpy(sums + rows, &odd, rows * sizeof *sums);
  }
}

#endif

}  // namespace neuma::nn::packed_bytes
