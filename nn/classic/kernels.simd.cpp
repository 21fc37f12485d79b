#include <neuma/base/simd_math.h>
#include <neuma/nn/classic/kernels.h>

namespace neuma::nn {
namespace {

using simd::Bits;
using simd::lanes;
using simd::load;
using simd::Vec;

constexpr float infinity = __builtin_inff();

/// Compares `height` rows with `breadth` panels of 16 points, in registers. Distances come from
/// differences: |a|^2 + |b|^2 - 2 a . b would lose the digits of points far from the origin.
template <bool distance, int height, int breadth>
[[gnu::noinline]] void compare_tile(const float* panels, std::size_t dimensions, const float* rows,
                                    float* out, std::size_t stride) {
  Vec sums[height * breadth];
  NEUMA_UNROLL for (Vec& sum : sums) sum = 0.0F;
  for (std::size_t d = 0; d < dimensions; ++d) {
    NEUMA_UNROLL for (int i = 0; i < height * breadth; ++i) {
      const Vec a = rows[i / breadth * dimensions + d];
      const Vec b = load(panels + (i % breadth * dimensions + d) * lanes);
      sums[i] = distance ? fma(a - b, a - b, sums[i]) : fma(a, b, sums[i]);
    }
  }
  NEUMA_UNROLL for (int i = 0; i < height * breadth; ++i) {
    store(out + i / breadth * stride + i % breadth * lanes, sums[i]);
  }
}

template <bool distance, int height, int breadth>
void compare_rows(const float* panels, std::size_t stride, std::size_t dimensions,
                  const float* rows, std::size_t count, float* out) {
  const std::size_t whole = stride / (breadth * lanes) * (breadth * lanes);
  for (std::size_t point = 0; point < whole; point += breadth * lanes) {
    for (std::size_t row = 0; row < count; row += height) {
      compare_tile<distance, height, breadth>(panels + point * dimensions, dimensions,
                                              rows + row * dimensions, out + row * stride + point,
                                              stride);
    }
  }
  for (std::size_t point = whole; point < stride; point += lanes) {
    for (std::size_t row = 0; row < count; row += height) {
      compare_tile<distance, height, 1>(panels + point * dimensions, dimensions,
                                        rows + row * dimensions, out + row * stride + point,
                                        stride);
    }
  }
}

template <bool distance>
void compare_all(const float* panels, std::size_t stride, std::size_t dimensions, const float* rows,
                 std::size_t count, float* out) {
  constexpr int tall = simd::parts == 4 ? 2 : 4;
  constexpr int wide = simd::parts == 1 ? 3 : 1;
  const std::size_t done = count / tall * tall;
  if (done > 0) compare_rows<distance, tall, wide>(panels, stride, dimensions, rows, done, out);
  if (done == count) return;
  compare_rows<distance, 1, tall>(panels, stride, dimensions, rows + done * dimensions,
                                  count - done, out + done * stride);
}

void compare(Measure measure, const float* panels, std::size_t stride, std::size_t dimensions,
             const float* rows, std::size_t count, float gamma, float* out) {
  const auto all = measure == Measure::dot ? compare_all<false> : compare_all<true>;
  all(panels, stride, dimensions, rows, count, out);
  if (measure != Measure::gaussian) return;
  for (std::size_t i = 0; i < count * stride; i += lanes) {
    store(out + i, simd::exp(load(out + i) * -gamma));
  }
}

float dot(const float* a, const float* b, std::size_t size) {
  Vec even = 0.0F;
  Vec odd = 0.0F;
  std::size_t i = 0;
  for (; i + 2 * lanes <= size; i += 2 * lanes) {
    even = fma(load(a + i), load(b + i), even);
    odd = fma(load(a + i + lanes), load(b + i + lanes), odd);
  }
  for (; i < size; i += lanes) even = fma(load(a + i, size - i), load(b + i, size - i), even);
  return sum(even + odd);
}

std::size_t first_below(const float* values, std::size_t size, float limit) {
  std::size_t i = 0;
  for (; i + 4 * lanes <= size; i += 4 * lanes) {
    const Vec least = min(min(load(values + i), load(values + i + lanes)),
                          min(load(values + i + 2 * lanes), load(values + i + 3 * lanes)));
    if (-largest(-least) < limit) break;
  }
  while (i < size && !(values[i] < limit)) ++i;
  return i;
}

/// Two points at squared distance s count as linked with the probability q = 1 / (1 + a s^b). A
/// pull is a step up the gradient of ln q, and a push a step up that of ln(1 - q).
NEUMA_INLINE void umap_step(bool pull, Vec& across, Vec& up, float rate) {
  constexpr float a = 1.577F;  // With these, q stays near 1 up to a distance of 0.1.
  constexpr float b = 0.895F;
  const Vec s = max(fma(across, across, up * up), 1e-12F);
  const Vec odds = a * simd::exp(b * simd::log(s));
  const Vec factor = (pull ? -2 * b * odds : 2 * b) / ((pull ? s : s + 0.001F) * (1.0F + odds));
  across = rate * min(max(factor * across, -4.0F), 4.0F);
  up = rate * min(max(factor * up, -4.0F), 4.0F);
}

void umap_epoch(Layout layout, const std::uint32_t* from, const std::uint32_t* to,
                std::size_t links, float rate, std::uint64_t seed) {
  for (std::size_t first = 0; first < links; first += lanes) {
    const std::size_t count = simd::smaller(lanes, links - first);
    float ends[4][lanes] = {};
    for (std::size_t i = 0; i < count; ++i) {
      ends[0][i] = layout.across[from[first + i]];
      ends[1][i] = layout.up[from[first + i]];
      ends[2][i] = layout.across[to[first + i]];
      ends[3][i] = layout.up[to[first + i]];
    }
    const Vec start_across = load(ends[0]);
    const Vec start_up = load(ends[1]);
    Vec moved_across = start_across - load(ends[2]);
    Vec moved_up = start_up - load(ends[3]);
    umap_step(true, moved_across, moved_up, rate);
    store(ends[2], moved_across);
    store(ends[3], moved_up);
    const Vec pulled_across = start_across + moved_across;
    const Vec pulled_up = start_up + moved_up;
    for (int push = 0; push < 5; ++push) {
      // Sixteen points in a row, from a random place, give each link a random point in one load.
      seed = seed * 6364136223846793005U + 1442695040888963407U;
      const std::size_t other = (seed >> 32) * layout.size >> 32;
      Vec across = pulled_across - load(layout.across + other);
      Vec up = pulled_up - load(layout.up + other);
      umap_step(false, across, up, rate);
      moved_across += across;
      moved_up += up;
    }
    store(ends[0], moved_across);
    store(ends[1], moved_up);
    for (std::size_t i = 0; i < count; ++i) {
      layout.across[from[first + i]] += ends[0][i];
      layout.up[from[first + i]] += ends[1][i];
      layout.across[to[first + i]] -= ends[2][i];
      layout.up[to[first + i]] -= ends[3][i];
    }
  }
}

/// The largest value met so far in each lane, and where its Vec began.
struct Leader {
  Vec value = -infinity;
  Bits start = 0U;

  NEUMA_INLINE void meet(Vec other, Bits other_start) {
    start = select(other > value, other_start, start);
    value = max(value, other);
  }
  NEUMA_INLINE std::size_t place() const {
    const Vec tied = select(value == largest(value), to_floats(simd::lane_numbers()), 0.0F);
    const auto lane = static_cast<std::size_t>(largest(tied));
    return start[lane] + lane;
  }
};

Extremes smo_update(const SmoArrays& arrays, float step_i, const float* row_i, float step_j,
                    const float* row_j) {
  const SmoArrays smo = arrays;
  Leader highest;
  Vec lowest = infinity;
  Bits start = 0U;
  for (std::size_t k = 0; k < smo.size; k += lanes, start += lanes) {
    // Nearly equal rows cancel before they meet the gradient.
    const Vec g = load(smo.gradient + k) - fma(load(row_i + k), step_i, load(row_j + k) * step_j);
    store(smo.gradient + k, g);
    highest.meet(g - load(smo.rise_bar + k), start);
    lowest = min(lowest, g + load(smo.fall_bar + k));
  }
  return {highest.place(), largest(highest.value), -largest(-lowest)};
}

std::size_t smo_partner(const SmoArrays& smo, std::size_t i, const float* row_i) {
  const Vec g_i = smo.gradient[i];
  const Vec k_ii = smo.diagonal[i];
  Leader best;
  Bits start = 0U;
  for (std::size_t k = 0; k < smo.size; k += lanes, start += lanes) {
    const Vec slope = g_i - load(smo.gradient + k) - load(smo.fall_bar + k);
    const Vec curvature = fma(load(row_i + k), -2.0F, k_ii + load(smo.diagonal + k));
    best.meet(slope * abs(slope) / max(curvature, least_curvature), start);
  }
  return best.place();
}

}  // namespace
}  // namespace neuma::nn

template <>
const neuma::nn::ClassicKernels& neuma::kernels_for<neuma::nn::ClassicKernels, neuma::simd::isa>() {
  static constexpr nn::ClassicKernels table = {nn::compare, nn::dot};
  return table;
}

template <>
const neuma::nn::FittingKernels& neuma::kernels_for<neuma::nn::FittingKernels, neuma::simd::isa>() {
  static constexpr nn::FittingKernels table = {nn::first_below, nn::umap_epoch, nn::smo_update,
                                               nn::smo_partner};
  return table;
}
