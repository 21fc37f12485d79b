// The tanh of the kernels for audio rate, which work register by register to stay small. Only
// *.simd.cpp files include this.
#pragma once

#include <neuma/base/simd.h>

namespace neuma::simd {
namespace {

NEUMA_INLINE Register in_each_lane(float x) { return x - Register{}; }
NEUMA_INLINE Register load_register(const float* from) {
  return *reinterpret_cast<const Unaligned*>(from);
}
NEUMA_INLINE void store_register(float* to, Register x) { *reinterpret_cast<Unaligned*>(to) = x; }

/// x p(x^2) / q(x^2): a minimax fit up to 9, where it gives exactly 1. Its error is below 3e-7. By
/// Estrin's scheme, its result comes in half the time of simd_math.h's.
NEUMA_INLINE Register rational_tanh(Register any) {
  Vec all;  // The compiler drops the work on its other parts.
  NEUMA_EACH_PART (i) all.part[i] = any;
  const Vec x = min(max(all, -9.0F), 9.0F), s = x * x, s2 = s * s;
  const Vec p = fma(s2, 1.3337962e-8F, fma(s, 2.0596019e-5F, 3.4947547e-3F));
  const Vec q = fma(s2, 7.7694204e-7F, fma(s, 3.2842983e-4F, 2.5873778e-2F));
  return (fma(x * s2, p, fma(x * s, 0.13380314F, x)) / fma(s2, q, fma(s, 0.46713632F, 1.0F)))
      .part[0];
}

}  // namespace
}  // namespace neuma::simd
