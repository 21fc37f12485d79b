// Elementary functions of 16 floats, accurate to a few units in the last place. NaN stays NaN.
#pragma once

#include <neuma/base/simd.h>

namespace neuma::simd {
namespace {

// ln 2 in two parts. The first has 9 bits, so its product with an exponent is exact.
constexpr float ln2_high = 355.0F / 512;
constexpr float ln2_low = -2.12194440e-4F;

/// c0 + c1 x + c2 x^2 + ..., by Horner's rule.
template <class... Rest>
NEUMA_INLINE Vec polynomial(Vec x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return fma(polynomial(x, rest...), x, c0);
  }
}

/// f(x), where f keeps the lanes apart. Without vector registers, that is a loop which keeps one
/// lane of f, so that the compiler drops the code of the other 15.
template <class F>
NEUMA_INLINE Vec by_lanes(const Vec& x, const F& f) {
  if constexpr (width > 1) {
    return f(x);
  } else {
    Vec y;
    for (int i = 0; i < parts; ++i) y.part[i] = f(Vec(x.part[i][0])).part[0];
    return y;
  }
}

/// e^x = scale (1 + fraction), where scale is a power of two. Takes x from -88 to 88; below -87.7
/// the scale is zero.
struct Exponential {
  Vec scale, fraction;

  NEUMA_INLINE explicit Exponential(Vec x) {
    // Adding 1.5 x 2^23 rounds to a whole number k, and leaves k + 127 in the lowest bits.
    constexpr float rounder = 0x1.8p23F + 127;
    const Vec shifted = fma(x, 1.44269504F, rounder);
    const Vec k = shifted - rounder;
    const Vec r = fma(k, -ln2_low, fma(k, -ln2_high, x));
    scale = as_floats(as_bits(shifted) << 23);
    fraction =
        fma(r * r, polynomial(r, 1 / 2.F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F, 1 / 5040.F), r);
  }
};

/// Stays at e^88 for larger x.
NEUMA_INLINE_LONG Vec exp(const Vec& all) {
  return by_lanes(all, [](const Vec& x) NEUMA_INLINE_LAMBDA {
    const Exponential e(min(max(x, -88.0F), 88.0F));
    return fma(e.scale, e.fraction, e.scale);
  });
}

/// For normal x > 0.
NEUMA_INLINE_LONG Vec log(const Vec& all) {
  return by_lanes(all, [](const Vec& x) NEUMA_INLINE_LAMBDA {
    // x = m 2^k with m from 0.707 to 1.414; ln m = 2 (s + s^3/3 + ...) for s = (m - 1) / (m + 1).
    const Bits exponent = (as_bits(x) - 0x3F3504F3U) & 0xFF800000U;
    const Vec m = as_floats(as_bits(x) - exponent);
    const Vec k = to_floats(exponent) * 0x1p-23F;
    const Vec s = (m - 1.0F) / (m + 1.0F);
    const Vec series = polynomial(s * s, 2.F, 2 / 3.F, 2 / 5.F, 2 / 7.F, 2 / 9.F);
    return select(x <= 0x1.fffffep127F, fma(k, ln2_high, fma(s, series, k * ln2_low)), x);
  });
}

/// 1 / (1 + e^-x)
NEUMA_INLINE_LONG Vec sigmoid(const Vec& x) { return 1.0F / (1.0F + exp(min(-x, 80.0F))); }

/// (e^2x - 1) / (e^2x + 1), with the numerator formed so that small x loses no digits.
NEUMA_INLINE_LONG Vec tanh(const Vec& all) {
  return by_lanes(all, [](const Vec& x) NEUMA_INLINE_LAMBDA {
    const Exponential e(min(max(x + x, -20.0F), 20.0F));
    const Vec numerator = fma(e.scale, e.fraction, e.scale - 1.0F);
    return numerator / (numerator + 2.0F);
  });
}

}  // namespace
}  // namespace neuma::simd
