// Lanes count from the first key that a query sees, so its bits do not depend on its block. Each
// stage passes over all queries before the next begins, so that none waits for a sum.
#include <neuma/base/simd_math.h>
#include <neuma/nn/layers/attention_scores.h>

namespace neuma::simd {
namespace {

using nn::Scores;
using std::size_t;

/// The keys that query i sees, and the place of the first one's distance among the positions.
struct Seen {
  size_t count, first, farthest;

  NEUMA_INLINE Seen(const Scores& block, size_t i) {
    const size_t end = block.s.columns - block.s.rows + i + 1;
    count = smaller(end, block.window);
    first = end - count;
    farthest = block.window - count;
  }
};

void softmax(const Scores& scores) {
  const Scores block = scores;
  float of_row[Scores::most_queries];
  const auto logits = [&](size_t i, const Seen& seen, size_t j, size_t n) NEUMA_INLINE_LAMBDA {
    return fma(block.scale, load(block.s.row(i) + seen.first + j, n),
               load(block.positions + seen.farthest + j, n));
  };
  for (size_t i = 0; i < block.s.rows; ++i) {
    const Seen seen(block, i);
    Vec tops = logits(i, seen, 0, 1)[0];
    for_lanes(seen.count, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      tops = max(tops, select(first_lanes(n), logits(i, seen, j, n), tops));
    });
    of_row[i] = largest(tops);
  }
  for (size_t i = 0; i < block.s.rows; ++i) {
    const Seen seen(block, i);
    const Vec top = of_row[i];
    Vec total = 0.0F;
    for_lanes(seen.count, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      const Vec e = select(first_lanes(n), exp(max(logits(i, seen, j, n) - top, -60.0F)), 0.0F);
      store(block.s.row(i) + seen.first + j, e, n);
      total += e;
    });
    of_row[i] = 1 / sum(total);
  }
  for (size_t i = 0; i < block.s.rows; ++i) {
    const Seen seen(block, i);
    const Vec factor = of_row[i];
    float* const p = block.s.row(i);
    for (size_t j = 0; j < block.s.columns; j += lanes) {
      const Bits place = lane_numbers() + static_cast<std::uint32_t>(j - seen.first);
      store(p + j,
            select(place < static_cast<std::uint32_t>(seen.count), load(p + j) * factor, 0.0F));
    }
  }
}

/// d logit = p (dp - sum(p dp))
void softmax_backward(const Scores& scores, float* gradient, float* d_positions) {
  const Scores block = scores;
  float means[Scores::most_queries];
  for (size_t i = 0; i < block.s.rows; ++i) {
    const float *p = block.s.row(i), *dp = gradient + i * block.s.row_step;
    Vec total = 0.0F;
    for_lanes(block.s.columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      total = fma(load(p + j), load(dp + j, n), total);
    });
    means[i] = sum(total);
  }
  for (size_t i = 0; i < block.s.rows; ++i) {
    const Seen seen(block, i);
    const float* const p = block.s.row(i);
    float *d = gradient + i * block.s.row_step, *sums = d_positions + seen.farthest;
    const auto d_logits = [&, mean = means[i]](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      return load(p + j, n) * (load(d + j, n) - mean);
    };
    for_lanes(seen.count, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      store(sums + j, load(sums + j, n) + d_logits(seen.first + j, n), n);
    });
    for_lanes(block.s.columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      store(d + j, d_logits(j, n) * block.scale);
    });
  }
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::ScoreKernels& neuma::kernels_for<neuma::nn::ScoreKernels, neuma::simd::isa>() {
  static constexpr nn::ScoreKernels table = {simd::softmax};
  return table;
}

template <>
const neuma::nn::ScoreGradientKernels&
neuma::kernels_for<neuma::nn::ScoreGradientKernels, neuma::simd::isa>() {
  static constexpr nn::ScoreGradientKernels table = {simd::softmax_backward};
  return table;
}
