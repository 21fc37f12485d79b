// Each step waits for the one before, so what counts is the longest chain of operations in it. The
// gates' sums stay in registers, in two chains each, and sigmoid(x) = (1 + tanh(x / 2)) / 2.
#include <neuma/nn/rewrites/rational_tanh.h>
#include <neuma/nn/rewrites/small_cells.h>

namespace neuma::simd {
namespace {

using nn::CellRun;
using std::size_t;

NEUMA_INLINE_LONG Vec sigmoid_of_twice(const Vec& x) { return fma(rational_tanh(x), 0.5F, 0.5F); }

/// One register of each gate's p + q, where p = x W + b and q = h U + c. A GRU's last gate has q
/// alone, and its p comes fourth. `w` has a row of `gates` vectors for each term.
template <int gates>
NEUMA_INLINE void sum_gates(Vec (&sums)[4], int part, const float* w, const CellRun& run,
                            const float* x, const float* h) {
  const auto each = [&](const auto& body) NEUMA_INLINE_LAMBDA {
    NEUMA_UNROLL for (int g = 0; g < gates; ++g)
        body(g, reinterpret_cast<const Unaligned*>(w + g * lanes)[part]);
    w += gates * lanes;
  };
  const auto add_term = [&](Register* chain, float value) NEUMA_INLINE_LAMBDA {
    each([&](int g, Register row)
             NEUMA_INLINE_LAMBDA { chain[g] = fma(row, value - Register{}, chain[g]); });
  };
  Register even[gates], odd[gates];
  each([&](int g, Register b) NEUMA_INLINE_LAMBDA { even[g] = b; });
  for (size_t k = 0; k < run.inputs; ++k) add_term(even, x[k]);
  if constexpr (gates == 3) {
    sums[3].part[part] = even[2];
    even[2] = Register{};
  }
  each([&](int g, Register c) NEUMA_INLINE_LAMBDA { odd[g] = c; });
  for (size_t k = 0; k < run.units; k += 2) {
    add_term(even, h[k]);
    add_term(odd, h[k + 1]);
  }
  NEUMA_UNROLL for (int g = 0; g < gates; ++g) sums[g].part[part] = even[g] + odd[g];
}

template <int gates>
void run_cell(const CellRun& given) {
  const CellRun run = given;  // A copy, which no store can change.
  const size_t size = (2 + run.inputs + (run.units + 1) / 2 * 2) * gates * lanes;
  alignas(64) float spare[nn::most_cell_units];
  float *h = run.h, *next = spare;
  for (size_t t = 0; t < run.steps; ++t) {
    const float* w = run.weights;
    Vec mix = 0.0F;
    for (size_t u = 0; u < run.units; u += lanes, w += size) {
      Vec a[4] = {0.0F, 0.0F, 0.0F, 0.0F}, state;
#pragma GCC unroll 1
      for (int part = 0; part < parts && u + part * width < run.units; ++part)
        sum_gates<gates>(a, part, w, run, run.x + t * run.inputs, h);
      if constexpr (gates == 4) {  // c' = f c + i g    h' = o tanh(c')
        const Vec half = 0.5F * load(run.c + u), i = sigmoid_of_twice(a[0]);
        const Vec c = fma(i, rational_tanh(a[2]), fma(rational_tanh(a[1]), half, half));
        store(run.c + u, c);
        state = rational_tanh(c) * sigmoid_of_twice(a[3]);
      } else {  // n = tanh(p + r q)    h' = z h + (1 - z) n
        const Vec half = 0.5F * a[2],
                  n = rational_tanh(fma(rational_tanh(a[0]), half, a[3] + half));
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
