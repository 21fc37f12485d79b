#include <neuma/base/simd_math.h>
#include <neuma/nn/layers/strided_kernels.h>

namespace neuma::simd {
namespace {

using nn::strided::Block;
using nn::strided::Formula;
using nn::strided::Loop;
using std::ptrdiff_t;
using std::size_t;

[[gnu::noinline]] void collect(float* to, const float* from, ptrdiff_t step, size_t count) {
  for (size_t i = 0; i < lanes; ++i) to[i] = i < count ? from[static_cast<ptrdiff_t>(i) * step] : 0;
}

/// `count` values that lie `step` apart. The other lanes are finite if those are.
NEUMA_INLINE_LONG Vec fetch(const float* from, ptrdiff_t step, size_t count) {
  if (step == 0) return *from;
  if (step == 1) return load(from, count);
  float values[lanes];
  collect(values, from, step, count);
  return load(values);
}

void copy(float* y, const float* a, const Loop& row_loop, const Loop& column_loop) {
  const Loop rows = row_loop, columns = column_loop;  // Copies, which no store can change.
  for (ptrdiff_t r = 0; r < rows.count; ++r) {
    float* const to = y + r * rows.y;
    const float* const from = a + r * rows.a;
    if (columns.y == 1 && columns.a == 1) {
      for_lanes(columns.count, [&](size_t i, size_t n)
                                   NEUMA_INLINE_LAMBDA { store(to + i, load(from + i, n), n); });
    } else {
      _Pragma("GCC unroll 4") for (ptrdiff_t c = 0; c < columns.count; ++c) {
        to[c * columns.y] = from[c * columns.a];
      }
    }
  }
}

NEUMA_INLINE Vec with_sign_of(Vec sign, Vec x) {
  return as_floats(as_bits(x) ^ (as_bits(sign) & 0x80000000U));
}

/// From 2^23 up, a float has no fraction.
NEUMA_INLINE Vec nearest_whole(Vec x) {
  return select(abs(x) < 0x1p23F, with_sign_of(x, (abs(x) + 0x1p23F) - 0x1p23F), x);
}

/// sin(x + pi phase) = +-sin(r), where r is what is left after k half turns. Pi comes in three
/// parts, the first two so short that their products with k are exact.
NEUMA_INLINE Vec sine(Vec x, Vec phase) {
  const Vec shifted = fma(x, 0.318309886F, phase) + 0x1.8p23F, k = phase - (shifted - 0x1.8p23F);
  const Vec r = fma(k, 1.50995799e-7F, fma(k, 9.67502594e-4F, fma(k, 3.140625F, x)));
  const Vec series =
      polynomial(r * r, 1, -1 / 6.F, 1 / 120.F, -1 / 5040.F, 1 / 362880.F, -1 / 39916800.F);
  return as_floats(as_bits(r * series) ^ (as_bits(shifted) << 31));
}

/// atan x = pi / 4 + atan((x - 1) / (x + 1)), twice if need be, leaves less than tan(pi / 8).
NEUMA_INLINE Vec arctangent(Vec x) {
  Vec t = min(abs(x), 1e30F), angle = 0.0F;
  _Pragma("GCC unroll 1") for (int turn = 0; turn < 2; ++turn) {
    angle = select(t > 0.414213562F, angle + 0.785398163F, angle);
    t = select(t > 0.414213562F, (t - 1.0F) / (t + 1.0F), t);
  }
  const Vec series =
      polynomial(t * t, 1, -1 / 3.F, 1 / 5.F, -1 / 7.F, 1 / 9.F, -1 / 11.F, 1 / 15.F);
  return with_sign_of(x, fma(t, series, angle));
}

/// Formula 7.1.26 of Abramowitz and Stegun, "Handbook of Mathematical Functions", and near zero the
/// power series.
NEUMA_INLINE Vec error_function(Vec x) {
  const Vec t = 1.0F / fma(0.3275911F, abs(x), 1.0F), square = x * x;
  const Vec tail =
      t * exp(-square) *
      polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return select(square < 0.01F, x * polynomial(square, 1.128379167F, -0.376126389F, 0.112837917F),
                with_sign_of(x, 1.0F - tail));
}

/// The formulas that few networks spend their time in. They take one register at a time, which
/// keeps their code short.
[[gnu::noinline]] void apply_rare(Formula formula, Vec& x, const Vec& other) {
  _Pragma("GCC unroll 1") for (int i = 0; i < parts; ++i) {
    Vec a = 0.0F, b = 0.0F;
    a.part[0] = x.part[i];
    b.part[0] = other.part[i];
    switch (formula) {
      case Formula::less: x.part[i] = select(a < b, Vec(1.0F), 0.0F).part[0]; break;
      case Formula::equal: x.part[i] = select(a == b, Vec(1.0F), 0.0F).part[0]; break;
      case Formula::mask: x.part[i] = select(b == 0.0F, 0.0F, a).part[0]; break;
      case Formula::round: x.part[i] = nearest_whole(a).part[0]; break;
      case Formula::sine: x.part[i] = sine(a, b).part[0]; break;
      case Formula::arctangent: x.part[i] = arctangent(a).part[0]; break;
      default: x.part[i] = error_function(a).part[0];
    }
  }
}

NEUMA_INLINE Vec apply(Formula formula, Vec a, Vec b) {
  switch (formula) {
    case Formula::copy: return a;
    case Formula::add: return a + b;
    case Formula::subtract: return a - b;
    case Formula::multiply: return a * b;
    case Formula::divide: return a / b;
    case Formula::maximum: return max(a, b);
    case Formula::minimum: return min(a, b);
    case Formula::prelu: return select(a > 0.0F, a, a * b);
    case Formula::clip: return min(max(a, 0.0F), b);
    case Formula::hard_swish: return a * min(max(fma(a, 1 / 6.F, 0.5F), 0.0F), 1.0F);
    default: {
      Vec x = a;  // Copies, so that the other cases keep theirs in registers.
      const Vec other = b;
      apply_rare(formula, x, other);
      return x;
    }
  }
}

/// Calls `body(y, a, b, n)` for each run of n columns in each row.
template <class Body>
NEUMA_INLINE void for_columns(const Block& k, ptrdiff_t run, const Body& body) {
  for (ptrdiff_t r = 0; r < k.rows.count; ++r) {
    float* const y = k.y + r * k.rows.y;
    const float *const a = k.a + r * k.rows.a, *const b = k.b + r * k.rows.b;
    for (ptrdiff_t c = 0; c < k.columns.count; c += run)
      body(y + c, a + c * k.columns.a, b + c * k.columns.b, smaller(run, k.columns.count - c));
  }
}

void map(const Block& block, Formula formula) {
  const Block k = block;
  for_columns(k, lanes,
              [&](float* y, const float* a, const float* b, size_t n) NEUMA_INLINE_LAMBDA {
                store(y, apply(formula, fetch(a, k.columns.a, n), fetch(b, k.columns.b, n)), n);
              });
}

/// With the lanes along the depth, for columns that lie apart.
void fold_along_depth(const Block& k, bool is_largest) {
  const float none = is_largest ? -__builtin_inff() : 0.0F;
  for_columns(k, 1, [&](float* y, const float* a, const float* b, size_t) NEUMA_INLINE_LAMBDA {
    Vec total = none;
    for (ptrdiff_t i = 0; i < k.outer_depth.count; ++i) {
      for (ptrdiff_t j = 0; j < k.depth.count; j += lanes) {
        const size_t n = k.depth.count - j;
        const Vec term = select(first_lanes(n),
                                fetch(a + i * k.outer_depth.a + j * k.depth.a, k.depth.a, n) *
                                    fetch(b + i * k.outer_depth.b + j * k.depth.b, k.depth.b, n),
                                none);
        total = is_largest ? max(total, term) : total + term;
      }
    }
    *y = is_largest ? largest(total) : sum(total);
  });
}

/// Depthwise convolutions and pools: several rows share each b, and hide each other's latency.
/// Leaves the other rows in the block.
void fold_rows_together(Block& block, bool is_largest) {
  constexpr int together = 4;
  Block k = block;
  const Loop row = k.rows;
  k.rows = {row.count / together, together * row.y, together * row.a, 0};
  for_columns(k, lanes, [&](float* y, const float* a, const float* b, size_t) NEUMA_INLINE_LAMBDA {
    Vec totals[together];
    NEUMA_UNROLL for (Vec& total : totals) total = is_largest ? -__builtin_inff() : 0.0F;
    for (ptrdiff_t i = 0; i < k.outer_depth.count; ++i) {
      for (ptrdiff_t j = 0; j < k.depth.count; ++j) {
        const float* const factor = b + i * k.outer_depth.b + j * k.depth.b;
        const Vec v = k.columns.b == 0 ? Vec(*factor) : load(factor);
        NEUMA_UNROLL for (int r = 0; r < together; ++r) {
          const Vec u = load(a + r * row.a + i * k.outer_depth.a + j * k.depth.a);
          totals[r] = is_largest ? max(totals[r], u * v) : fma(u, v, totals[r]);
        }
      }
    }
    NEUMA_UNROLL for (int r = 0; r < together; ++r) store(y + r * row.y, totals[r]);
  });
  block.y += k.rows.count * k.rows.y;
  block.a += k.rows.count * k.rows.a;
  block.rows.count %= together;
}

void fold(const Block& block, bool is_largest) {
  Block rest = block;
  if (isa != Isa::baseline && rest.columns.a == 1 && rest.columns.count % lanes == 0 &&
      rest.rows.b == 0 && (rest.columns.b == 0 || rest.columns.b == 1))
    fold_rows_together(rest, is_largest);
  const Block k = rest;
  if (k.columns.a != 1 && k.depth.count >= 8) return fold_along_depth(k, is_largest);
  for_columns(k, lanes,
              [&](float* y, const float* a, const float* b, size_t n) NEUMA_INLINE_LAMBDA {
                Vec total = is_largest ? -__builtin_inff() : 0.0F;
                for (ptrdiff_t i = 0; i < k.outer_depth.count; ++i) {
                  for (ptrdiff_t j = 0; j < k.depth.count; ++j) {
                    const Vec u = fetch(a + i * k.outer_depth.a + j * k.depth.a, k.columns.a, n);
                    const Vec v = fetch(b + i * k.outer_depth.b + j * k.depth.b, k.columns.b, n);
                    total = is_largest ? max(total, u * v) : fma(u, v, total);
                  }
                }
                store(y, total, n);
              });
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::strided::Kernels&
neuma::kernels_for<neuma::nn::strided::Kernels, neuma::simd::isa>() {
  static constexpr nn::strided::Kernels table = {simd::copy, simd::map, simd::fold};
  return table;
}
