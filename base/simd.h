// The vector type that kernels are written over. Only *.simd.cpp files include this.
//
// A `Vec` has 16 lanes on every instruction set: one AVX-512 register, two of AVX2, four of NEON,
// SSE2 or WebAssembly. A kernel therefore does the same arithmetic in the same order everywhere.
//
// Everything here has internal linkage, and so must the rest of a kernel file: call no inline
// function or template from another header (not even std::min), or the linker may hand this file's
// copy of it to an older CPU.
#pragma once

#include <neuma/base/isa.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(NEUMA_SET_avx512) && defined(NEUMA_EMULATE_AVX512)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#undef _mm512_madd_epi16  // SIMDe 0.7.4 gives this alias the wrong arguments.
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#elif defined(NEUMA_SET_avx512) || defined(NEUMA_SET_avx2)
#include <immintrin.h>
#elif defined(NEUMA_SET_neon)
#include <arm_neon.h>
#endif

#define NEUMA_INLINE [[gnu::always_inline]] inline
// The baseline serves microcontrollers and old CPUs, and every program carries it, so it is kept
// small: a long function is called instead of copied.
#if !defined(NEUMA_SET_avx512) && !defined(NEUMA_SET_avx2) && !defined(NEUMA_SET_neon) && \
    !defined(NEUMA_SET_wasm)
#define NEUMA_INLINE_LONG [[gnu::noinline]] inline
#else
#define NEUMA_INLINE_LONG NEUMA_INLINE
#endif
#define NEUMA_INLINE_LAMBDA __attribute__((always_inline))
#define NEUMA_UNROLL _Pragma("GCC unroll 32")
#define NEUMA_EACH_PART(i) \
  NEUMA_UNROLL for (int i = 0; i < parts; ++i)  // NOLINT(bugprone-macro-parentheses)

namespace neuma::simd {
namespace {

#if defined(NEUMA_SET_avx512)
constexpr Isa isa = Isa::avx512;
constexpr int width = 16, registers = 32;
#elif defined(NEUMA_SET_avx2)
constexpr Isa isa = Isa::avx2;
constexpr int width = 8, registers = 16;
#elif defined(NEUMA_SET_neon)
constexpr Isa isa = Isa::neon;
constexpr int width = 4, registers = 32;
#elif defined(NEUMA_SET_wasm)
constexpr Isa isa = Isa::wasm;
constexpr int width = 4, registers = 16;  // The browser gives out the CPU's, and x86 has 16.
#elif defined(__arm__)
constexpr Isa isa = Isa::baseline;
constexpr int width = 1, registers = 32;  // A Cortex-M has no vectors.
#else
constexpr Isa isa = Isa::baseline;
constexpr int width = 4, registers = 16;
#endif

constexpr std::size_t lanes = 16;
constexpr int parts = 16 / width;  // Registers in a Vec.

using Register = float __attribute__((vector_size(4 * width)));
using IntRegister = std::int32_t __attribute__((vector_size(4 * width)));
using BitRegister = std::uint32_t __attribute__((vector_size(4 * width)));

template <class T>
NEUMA_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

/// Sixteen floats. A float converts to a Vec that holds it in every lane.
struct Vec {
  Register part[parts];

  Vec() = default;
  NEUMA_INLINE Vec(float x) {
    NEUMA_EACH_PART (i) part[i] = x - Register{};
  }
  NEUMA_INLINE float operator[](std::size_t lane) const { return part[lane / width][lane % width]; }
};

/// Sixteen unsigned 32-bit numbers. A comparison gives all ones or all zeros in each lane.
struct Bits {
  BitRegister part[parts];

  Bits() = default;
  NEUMA_INLINE Bits(std::uint32_t x) {
    NEUMA_EACH_PART (i) part[i] = x + BitRegister{};
  }
  NEUMA_INLINE std::uint32_t operator[](std::size_t lane) const {
    return part[lane / width][lane % width];
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NEUMA_LANEWISE(Result, signature, expression) \
  NEUMA_INLINE Result signature {                     \
    Result result;                                    \
    NEUMA_EACH_PART (i) result.part[i] = expression;  \
    return result;                                    \
  }
#define NEUMA_OPERATOR(Type, op)                                            \
  NEUMA_LANEWISE(Type, operator op(Type a, Type b), a.part[i] op b.part[i]) \
  NEUMA_INLINE Type& operator op##=(Type& a, Type b) { return a = a op b; }
#define NEUMA_COMPARISON(Type, op) \
  NEUMA_LANEWISE(Bits, operator op(Type a, Type b), BitRegister(a.part[i] op b.part[i]))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
NEUMA_OPERATOR(Vec, +) NEUMA_OPERATOR(Vec, -) NEUMA_OPERATOR(Vec, *) NEUMA_OPERATOR(Vec, /)
NEUMA_OPERATOR(Bits, +) NEUMA_OPERATOR(Bits, -) NEUMA_OPERATOR(Bits, *)
NEUMA_OPERATOR(Bits, &) NEUMA_OPERATOR(Bits, |) NEUMA_OPERATOR(Bits, ^)
NEUMA_COMPARISON(Vec, <) NEUMA_COMPARISON(Vec, <=) NEUMA_COMPARISON(Vec, >) NEUMA_COMPARISON(Vec, >=)
NEUMA_COMPARISON(Vec, ==) NEUMA_COMPARISON(Bits, <) NEUMA_COMPARISON(Bits, ==)
NEUMA_LANEWISE(Vec, operator-(Vec a), -a.part[i])
NEUMA_LANEWISE(Bits, operator~(Bits a), ~a.part[i])
NEUMA_LANEWISE(Bits, operator<<(Bits a, int n), a.part[i] << n)
NEUMA_LANEWISE(Bits, operator>>(Bits a, int n), a.part[i] >> n)

// The same 32 bits, read as the other type.
NEUMA_LANEWISE(Bits, as_bits(Vec a), BitRegister(a.part[i]))
NEUMA_LANEWISE(Vec, as_floats(Bits a), Register(a.part[i]))
// The values of signed whole numbers.
NEUMA_LANEWISE(Vec, to_floats(Bits a), __builtin_convertvector(IntRegister(a.part[i]), Register))

NEUMA_LANEWISE(Vec, select(Bits mask, Vec yes, Vec no), IntRegister(mask.part[i]) != 0 ? yes.part[i] : no.part[i])
NEUMA_LANEWISE(Bits, select(Bits mask, Bits yes, Bits no), IntRegister(mask.part[i]) != 0 ? yes.part[i] : no.part[i])
// clang-format on

NEUMA_INLINE Vec abs(Vec a) { return as_floats(as_bits(a) & 0x7FFFFFFFU); }

// Compare and select: where either is NaN, or both are zeros, the result is `a` on every CPU. x86
// has that as one instruction, which GCC does not find beside a constant.
#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
NEUMA_LANEWISE(Vec, max(Vec a, Vec b), _mm512_maskz_max_ps(0xFFFF, b.part[i], a.part[i]))
NEUMA_LANEWISE(Vec, min(Vec a, Vec b), _mm512_maskz_min_ps(0xFFFF, b.part[i], a.part[i]))
#elif defined(NEUMA_SET_avx2)
NEUMA_LANEWISE(Vec, max(Vec a, Vec b), _mm256_max_ps(b.part[i], a.part[i]))
NEUMA_LANEWISE(Vec, min(Vec a, Vec b), _mm256_min_ps(b.part[i], a.part[i]))
#else
NEUMA_LANEWISE(Vec, max(Vec a, Vec b), b.part[i] > a.part[i] ? b.part[i] : a.part[i])
NEUMA_LANEWISE(Vec, min(Vec a, Vec b), b.part[i] < a.part[i] ? b.part[i] : a.part[i])
#endif

NEUMA_INLINE Register fma(Register a, Register b, Register c) {
#if defined(NEUMA_SET_avx512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(NEUMA_SET_avx2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(NEUMA_SET_neon)
  return vfmaq_f32(c, a, b);
#elif defined(__FP_FAST_FMAF) || defined(__ARM_FEATURE_FMA)
  NEUMA_UNROLL for (int i = 0; i < width; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
#else
  return a * b + c;
#endif
}

NEUMA_INLINE Register sqrt(Register a) {
#if defined(NEUMA_SET_avx512) && defined(NEUMA_EMULATE_AVX512)
  return _mm512_sqrt_ps(a);
#elif defined(NEUMA_SET_avx512)
  return _mm512_maskz_sqrt_ps(0xFFFF, a);
#elif defined(NEUMA_SET_avx2)
  return _mm256_sqrt_ps(a);
#elif defined(NEUMA_SET_neon)
  return vsqrtq_f32(a);
#elif defined(NEUMA_SET_wasm)
  return __builtin_wasm_sqrt_f32x4(a);
#else
  NEUMA_UNROLL for (int i = 0; i < width; ++i) a[i] = __builtin_sqrtf(a[i]);
  return a;
#endif
}

/// a b + c with one rounding, except on a CPU without FMA.
NEUMA_LANEWISE(Vec, fma(Vec a, Vec b, Vec c), fma(a.part[i], b.part[i], c.part[i]))
NEUMA_LANEWISE(Vec, sqrt(Vec a), sqrt(a.part[i]))

/// 0, 1, ..., 15.
NEUMA_INLINE Bits lane_numbers() {
  Bits result;
  NEUMA_UNROLL for (unsigned i = 0; i < lanes; ++i) result.part[i / width][i % width] = i;
  return result;
}

/// Ones in the first `count` lanes.
NEUMA_INLINE Bits first_lanes(std::size_t count) {
  return lane_numbers() < static_cast<std::uint32_t>(smaller(count, lanes));
}

// Loads and stores need no alignment.
// NOLINTNEXTLINE(modernize-use-using): in an alias, Clang would ignore the lower alignment.
typedef float Unaligned __attribute__((vector_size(4 * width), aligned(4)));

NEUMA_LANEWISE(Vec, load(const float* from), reinterpret_cast<const Unaligned*>(from)[i])

NEUMA_INLINE void store(float* to, Vec a) {
  NEUMA_EACH_PART (i) reinterpret_cast<Unaligned*>(to)[i] = a.part[i];
}

#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
// A mask costs less than a branch.
NEUMA_INLINE bool is_whole(std::size_t count) {
  return __builtin_constant_p(count >= lanes) && count >= lanes;
}
NEUMA_INLINE __mmask16 mask_of(std::size_t count) {
  return static_cast<__mmask16>((1U << smaller(count, lanes)) - 1);
}
#else
NEUMA_INLINE bool is_whole(std::size_t count) { return count >= lanes; }
#endif

/// Reads only the first `count` lanes (all, from 16 up). The others are zero.
NEUMA_INLINE_LONG Vec load(const float* from, std::size_t count) {
  if (is_whole(count)) return load(from);
  Vec result = 0.0F;
#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
  result.part[0] = _mm512_maskz_loadu_ps(mask_of(count), from);
#elif defined(NEUMA_SET_avx2)
  const Bits mask = first_lanes(count);
  NEUMA_EACH_PART (i) result.part[i] = _mm256_maskload_ps(from + width * i, __m256i(mask.part[i]));
#else
  float buffer[lanes] = {};
  __builtin_memcpy(buffer, from, count * sizeof(float));
  result = load(buffer);
#endif
  return result;
}

/// Writes only the first `count` lanes (all, from 16 up).
NEUMA_INLINE_LONG void store(float* to, Vec a, std::size_t count) {
  if (is_whole(count)) return store(to, a);
#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
  _mm512_mask_storeu_ps(to, mask_of(count), a.part[0]);
#elif defined(NEUMA_SET_avx2)
  // A masked store is slow on some CPUs, so only the register that needs one gets it.
  const std::size_t whole = count & width;
  if (whole > 0) _mm256_storeu_ps(to, a.part[0]);
  _mm256_maskstore_ps(to + whole, __m256i(first_lanes(count - whole).part[0]),
                      whole > 0 ? a.part[1] : a.part[0]);
#else
  float buffer[lanes];
  store(buffer, a);
  NEUMA_UNROLL for (std::size_t run = 8, done = 0; run > 0; run /= 2) {
    if ((count & run) != 0) __builtin_memcpy(to + done, buffer + done, run * sizeof(float));
    done += count & run;
  }
#endif
}

/// Calls `body(i, n)` for each run of n <= 16 lanes, starting at i, that makes up `count` values.
/// For a long body, which would gain little from a second copy for the whole runs.
template <class Body>
NEUMA_INLINE void for_runs(std::size_t count, const Body& body) {
  for (std::size_t i = 0; i < count; i += lanes) body(i, smaller(count - i, lanes));
}

/// The same, for a short body.
template <class Body>
NEUMA_INLINE void for_lanes(std::size_t count, const Body& body) {
  if constexpr (isa == Isa::baseline) {
    for_runs(count, body);
  } else {
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) body(i, lanes);
    if (i < count) body(i, count - i);
  }
}

/// Lane i of the result is lane `Pick::at(i)` of a and b laid end to end.
template <class Pick, int... i>
NEUMA_INLINE Register shuffle(Register a, Register b, std::integer_sequence<int, i...> /*lanes*/) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Pick::at(i)...);
#else
  return __builtin_shuffle(a, b, IntRegister{Pick::at(i)...});
#endif
}

template <class Pick>
NEUMA_INLINE Register shuffle(Register a, Register b) {
  return shuffle<Pick>(a, b, std::make_integer_sequence<int, width>());
}

template <int distance>
struct Across {
  static consteval int at(int i) { return i ^ distance; }
};

template <int half>
struct Interleaved {
  static consteval int at(int i) { return half * width / 2 + i / 2 + i % 2 * width; }
};

/// Combines all lanes in a fixed order: each with the one 8 away, then 4, 2 and 1.
template <int distance = 8, class Combine>
NEUMA_INLINE float reduce(Vec a, const Combine& combine) {
  if constexpr (distance == 0) {
    return a.part[0][0];
  } else {
    Vec other;
    NEUMA_EACH_PART (i) {
      other.part[i] = shuffle<Across<distance % width>>(a.part[i ^ (distance / width)], a.part[i]);
    }
    return reduce<distance / 2>(combine(a, other), combine);
  }
}

NEUMA_INLINE float sum(Vec a) {
  return reduce(a, [](Vec x, Vec y) { return x + y; });
}

NEUMA_INLINE float largest(Vec a) {
  return reduce(a, [](Vec x, Vec y) { return max(x, y); });
}

/// Transposes a square of registers in place, by interleaving its two halves log2(width) times
/// over.
NEUMA_INLINE void transpose(Register (&square)[width]) {
  NEUMA_UNROLL for (int round = 1; round < width; round *= 2) {
    Register next[width];
    NEUMA_UNROLL for (int i = 0; i < width / 2; ++i) {
      next[2 * i] = shuffle<Interleaved<0>>(square[i], square[i + width / 2]);
      next[2 * i + 1] = shuffle<Interleaved<1>>(square[i], square[i + width / 2]);
    }
    NEUMA_UNROLL for (int i = 0; i < width; ++i) square[i] = next[i];
  }
}

/// Transposes a 16 x 16 block in place.
NEUMA_INLINE void transpose(Vec (&rows)[lanes]) {
  Vec result[lanes];
  NEUMA_EACH_PART (down)
    NEUMA_EACH_PART (across) {
      Register square[width];
      NEUMA_UNROLL for (int i = 0; i < width; ++i) square[i] = rows[down * width + i].part[across];
      transpose(square);
      NEUMA_UNROLL for (int i = 0; i < width; ++i) result[across * width + i].part[down] =
          square[i];
    }
  NEUMA_UNROLL for (std::size_t i = 0; i < lanes; ++i) rows[i] = result[i];
}

}  // namespace
}  // namespace neuma::simd
