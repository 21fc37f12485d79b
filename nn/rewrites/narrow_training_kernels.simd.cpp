#include <neuma/base/simd.h>
#include <neuma/nn/rewrites/narrow_training_kernels.h>

namespace neuma::simd {
namespace {

using std::size_t;

/// Some outputs from `first` on, at `vectors` times 16 steps from t on; of the last 16, only n.
template <size_t outputs, size_t vectors>
NEUMA_INLINE void multiply_tile(const nn::LineProduct& p, size_t first, size_t t, size_t n) {
  Vec sums[outputs][vectors];
  NEUMA_UNROLL for (size_t o = 0; o < outputs; ++o) {
    NEUMA_UNROLL for (size_t v = 0; v < vectors; ++v) {
      sums[o][v] =
          p.start != nullptr ? load(p.start + (first + o) * p.step + t + v * lanes, n) : 0.0F;
    }
  }
  const float* w = p.w + first;
  for (size_t r = 0; r < p.x.count; ++r, w += p.outputs) {
    Vec x[vectors];
    NEUMA_UNROLL for (size_t v = 0; v < vectors; ++v) x[v] = load(p.x.line[r] + t + v * lanes, n);
    NEUMA_UNROLL for (size_t o = 0; o < outputs; ++o) {
      NEUMA_UNROLL for (size_t v = 0; v < vectors; ++v) sums[o][v] = fma(w[o], x[v], sums[o][v]);
    }
  }
  NEUMA_UNROLL for (size_t o = 0; o < outputs; ++o) {
    NEUMA_UNROLL for (size_t v = 0; v < vectors; ++v) {
      store(p.y + (first + o) * p.step + t + v * lanes, sums[o][v], n);
    }
  }
}

template <size_t vectors>
NEUMA_INLINE void multiply_steps(const nn::LineProduct& p, size_t t, size_t n) {
  size_t o = 0;
  for (; o + 4 <= p.outputs; o += 4) multiply_tile<4, vectors>(p, o, t, n);
  for (; o < p.outputs; ++o) multiply_tile<1, vectors>(p, o, t, n);
}

void multiply(const nn::LineProduct& product) {
  constexpr size_t vectors = parts == 1 ? 4 : 1;
  const nn::LineProduct p = product;
  size_t t = 0;
  for (; isa != Isa::baseline && t + vectors * lanes <= p.time; t += vectors * lanes)
    multiply_steps<vectors>(p, t, lanes);
  for (; t < p.time; t += lanes) multiply_steps<1>(p, t, p.time - t);
}

constexpr size_t block = nn::LineKernels::block, side = parts == 1 ? 4 : 2;

/// Leaves each sum in 16 lanes. A line past the last stands for the last.
NEUMA_INLINE void correlate_tile(Vec* to, nn::Lines a, size_t first_a, nn::Lines b, size_t first_b,
                                 size_t time) {
  const float *p[side], *q[side];
  Vec sums[side][side];
  NEUMA_UNROLL for (size_t i = 0; i < side; ++i) {
    p[i] = a.line[smaller(first_a + i, a.count - 1)];
    q[i] = b.line[smaller(first_b + i, b.count - 1)];
    NEUMA_UNROLL for (size_t j = 0; j < side; ++j) sums[i][j] = 0.0F;
  }
  for_lanes(time, [&](size_t t, size_t n) NEUMA_INLINE_LAMBDA {
    Vec y[side];
    NEUMA_UNROLL for (size_t j = 0; j < side; ++j) y[j] = load(q[j] + t, n);
    NEUMA_UNROLL for (size_t i = 0; i < side; ++i) {
      const Vec x = load(p[i] + t, n);
      NEUMA_UNROLL for (size_t j = 0; j < side; ++j) sums[i][j] = fma(x, y[j], sums[i][j]);
    }
  });
  NEUMA_UNROLL for (size_t i = 0; i < side; ++i) {
    NEUMA_UNROLL for (size_t j = 0; j < side; ++j) to[i * block + j] = sums[i][j];
  }
}

void correlate(float* blocks, nn::Lines a, nn::Lines b, size_t time) {
  for (size_t i = 0; i < a.count; i += block) {
    for (size_t j = 0; j < b.count; j += block, blocks += lanes) {
      Vec sums[lanes];
      for (size_t down = 0; down < block; down += side) {
        for (size_t across = 0; across < block; across += side)
          correlate_tile(sums + down * block + across, a, i + down, b, j + across, time);
      }
      transpose(sums);
      Vec total = load(blocks);
      NEUMA_UNROLL for (const Vec& lane : sums) total += lane;
      store(blocks, total);
    }
  }
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::LineKernels& neuma::kernels_for<neuma::nn::LineKernels, neuma::simd::isa>() {
  static constexpr nn::LineKernels table = {simd::multiply, simd::correlate};
  return table;
}
