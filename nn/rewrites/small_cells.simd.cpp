// Each step waits for the one before, so what counts is the longest chain of operations in it. The
// gates' sums stay in registers, in two chains each, and sigmoid(x) = (1 + tanh(x / 2)) / 2.
#include <neuma/nn/rewrites/rational_tanh.h>
#include <neuma/nn/rewrites/small_cells.h>

namespace neuma::simd {
namespace {

using nn::CellRun;
using std::size_t;

NEUMA_INLINE_LONG Vec sigmoid_of_twice(const Vec& x) { return fma(rational_tanh(x), 0.5F, 0.5F); }

/// p + q for `count` gates, where p = x W + b and q = h U + c. If `apart` is not null, the last
/// gate leaves its p there, and its sum is q alone. `w` has a row of `gates` vectors for each term.
template <int count>
NEUMA_INLINE_LONG void sum_gates(Vec* sums, Vec* apart, const float* w, size_t gates,
                                 const CellRun& run, const float* x, const float* h) {
  const auto each = [&](const auto& body) NEUMA_INLINE_LAMBDA {
    NEUMA_UNROLL for (int g = 0; g < count; ++g) body(g, load(w + g * lanes));
    w += gates * lanes;
  };
  Vec even[count], odd[count];
  each([&](int g, Vec b) NEUMA_INLINE_LAMBDA { even[g] = b; });
  for (size_t k = 0; k < run.inputs; ++k)
    each([&](int g, Vec row) NEUMA_INLINE_LAMBDA { even[g] = fma(row, x[k], even[g]); });
  if (apart != nullptr) {
    *apart = even[count - 1];
    even[count - 1] = 0.0F;
  }
  each([&](int g, Vec c) NEUMA_INLINE_LAMBDA { odd[g] = c; });
  for (size_t k = 0; k < run.units; k += 2) {
    each([&](int g, Vec row) NEUMA_INLINE_LAMBDA { even[g] = fma(row, h[k], even[g]); });
    each([&](int g, Vec row) NEUMA_INLINE_LAMBDA { odd[g] = fma(row, h[k + 1], odd[g]); });
  }
  NEUMA_UNROLL for (int g = 0; g < count; ++g) sums[g] = even[g] + odd[g];
}

template <int gates>
void run_cell(const CellRun& given) {
  const CellRun run = given;  // A copy, which no store can change.
  constexpr int together = isa == Isa::baseline ? 1 : gates == 4 && parts > 1 ? 2 : gates;
  const size_t size = (2 + run.inputs + (run.units + 1) / 2 * 2) * gates * lanes;
  alignas(64) float spare[nn::most_cell_units];
  float *h = run.h, *next = spare;
  for (size_t t = 0; t < run.steps; ++t) {
    const float* w = run.weights;
    Vec mix = 0.0F;
    for (size_t u = 0; u < run.units; u += lanes, w += size) {
      Vec a[gates], p = 0.0F, state;
      for (int g = 0; g < gates; g += together) {
        sum_gates<together>(a + g, gates == 3 && g + together == 3 ? &p : nullptr, w + g * lanes,
                            gates, run, run.x + t * run.inputs, h);
      }
      if constexpr (gates == 4) {  // c' = f c + i g    h' = o tanh(c')
        const Vec half = 0.5F * load(run.c + u), i = sigmoid_of_twice(a[0]);
        const Vec c = fma(i, rational_tanh(a[2]), fma(rational_tanh(a[1]), half, half));
        store(run.c + u, c);
        state = rational_tanh(c) * sigmoid_of_twice(a[3]);
      } else {  // n = tanh(p + r q)    h' = z h + (1 - z) n
        const Vec half = 0.5F * a[2], n = rational_tanh(fma(rational_tanh(a[0]), half, p + half));
        const Vec z = sigmoid_of_twice(a[1]);
        state = fma(1.0F - z, n, z * load(h + u));
      }
      store(next + u, state);
      if (run.head != nullptr) {
        mix = fma(state, load(run.head + u), mix);
      } else {
        store(run.y + t * run.units + u, state, run.units - u);
      }
    }
    if (run.head != nullptr) run.y[t] = sum(mix) + run.head[nn::most_cell_units];
    float* const old = h;
    h = next;
    next = old;
  }
  for (size_t u = 0; u < run.units; u += lanes) store(run.h + u, load(h + u));
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::SmallCellKernels&
neuma::kernels_for<neuma::nn::SmallCellKernels, neuma::simd::isa>() {
  static constexpr nn::SmallCellKernels table = {simd::run_cell<4>, simd::run_cell<3>};
  return table;
}
