// Each step waits for the one before, so what counts is the longest chain of operations in it. The
// gates' sums stay in registers, in two chains each, and sigmoid(x) = (1 + tanh(x / 2)) / 2.
#include <neuma/nn/rewrites/rational_tanh.h>
#include <neuma/nn/rewrites/small_cells.h>

namespace neuma::simd {
namespace {

using nn::CellRun;
using std::size_t;

NEUMA_INLINE Register sigmoid_of_twice(Register x) {
  return fma(rational_tanh(x), in_each_lane(0.5F), in_each_lane(0.5F));
}

/// A register of each gate's p + q, where p = x W + b and q = h U + c. A GRU's last gate has q
/// alone, and its p comes fourth. `w` has a row of `gates` vectors for each term.
template <int gates>
NEUMA_INLINE void sum_gates(Register (&sums)[4], const float* w, const CellRun& run, const float* x,
                            const float* h) {
  const auto start = [&](Register* chain) NEUMA_INLINE_LAMBDA {
    NEUMA_UNROLL for (int g = 0; g < gates; ++g, w += lanes) chain[g] = load_register(w);
  };
  const auto add_term = [&](Register* chain, float value) NEUMA_INLINE_LAMBDA {
    NEUMA_UNROLL for (int g = 0; g < gates; ++g, w += lanes) {
      chain[g] = fma(load_register(w), in_each_lane(value), chain[g]);
    }
  };
  Register odd[gates];
  start(sums);
  for (size_t k = 0; k < run.inputs; ++k) add_term(sums, x[k]);
  if constexpr (gates == 3) {
    sums[3] = sums[2];
    sums[2] = Register{};
  }
  start(odd);
  for (size_t k = 0; k < run.units; k += 2) {  // An odd number of units ends in a row of zeros.
    add_term(sums, h[k]);
    add_term(odd, h[k + 1]);
  }
  NEUMA_UNROLL for (int g = 0; g < gates; ++g) sums[g] += odd[g];
}

/// c' = f c + i g    h' = o tanh(c')
NEUMA_INLINE Register lstm(const Register (&a)[4], float* memory) {
  const Register half = 0.5F * load_register(memory), i = sigmoid_of_twice(a[0]);
  const Register c = fma(i, rational_tanh(a[2]), fma(rational_tanh(a[1]), half, half));
  store_register(memory, c);
  return rational_tanh(c) * sigmoid_of_twice(a[3]);
}

/// n = tanh(p + r q)    h' = z h + (1 - z) n
NEUMA_INLINE Register gru(const Register (&a)[4], Register h) {
  const Register half = 0.5F * a[2], n = rational_tanh(fma(rational_tanh(a[0]), half, a[3] + half));
  const Register z = sigmoid_of_twice(a[1]);
  return fma(1.0F - z, n, z * h);
}

template <int gates>
void run_cell(const CellRun& given) {
  const CellRun run = given;  // A copy, which no store can change.
  const size_t size = (2 + run.inputs + (run.units + 1) / 2 * 2) * gates * lanes;
  alignas(64) float spare[nn::most_cell_units] = {};
  float *h = run.h, *next = spare;
  for (size_t t = 0; t < run.steps; ++t) {
    Vec mix = 0.0F;
    for (size_t u = 0; u < run.units; u += width) {
      Register a[4];
      sum_gates<gates>(a, run.weights + u / lanes * size + u % lanes, run, run.x + t * run.inputs,
                       h);
      const Register state = gates == 4 ? lstm(a, run.c + u) : gru(a, load_register(h + u));
      store_register(next + u, state);
      Register& part = mix.part[u / width % parts];
      if (run.head != nullptr) part = fma(state, load_register(run.head + u), part);
    }
    if (run.head != nullptr) {
      run.y[t] = sum(mix) + run.head[nn::most_cell_units];
    } else {
      __builtin_memcpy(run.y + t * run.units, next, run.units * sizeof(float));
    }
    float* const old = h;
    h = next;
    next = old;
  }
  if (h != run.h) __builtin_memcpy(run.h, h, run.units * sizeof(float));
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::SmallCellKernels&
neuma::kernels_for<neuma::nn::SmallCellKernels, neuma::simd::isa>() {
  static constexpr nn::SmallCellKernels table = {simd::run_cell<4>, simd::run_cell<3>};
  return table;
}
