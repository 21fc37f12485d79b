#include <neuma/base/simd.h>
#include <neuma/nn/kernels/arithmetic.h>

namespace neuma::simd {
namespace {

using nn::OperandRuns;
using nn::Operator;
using std::size_t;

NEUMA_INLINE Vec operand(const OperandRuns& x, size_t which, size_t i, size_t n) {
  return x.single[which] ? Vec(*x.data[which]) : load(x.data[which] + i, n);
}

NEUMA_INLINE Vec value(Operator op, Vec a, Vec b) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::maximum: return max(a, b);
    case Operator::minimum: return min(a, b);
    default: return select(a > 0.0F, a, a * b);
  }
}

/// By a, or else by b. Equal values share the gradient of their maximum.
NEUMA_INLINE Vec slope(Operator op, Vec a, Vec b, bool by_a) {
  switch (op) {
    case Operator::add: return 1.0F;
    case Operator::subtract: return by_a ? 1.0F : -1.0F;
    case Operator::multiply: return by_a ? b : a;
    case Operator::divide: return by_a ? 1.0F / b : -a / b / b;
    case Operator::prelu: return by_a ? select(a > 0.0F, 1.0F, b) : min(a, 0.0F);
    default: {
      const Bits wins = by_a == (op == Operator::maximum) ? a > b : a < b;
      return select(a == b, 0.5F, select(wins, Vec(1.0F), 0.0F));
    }
  }
}

void combine(Operator op, float* y, const OperandRuns& runs) {
  const OperandRuns x = runs;
  for_runs(x.count, [&](size_t i, size_t n) {
    store(y + i, value(op, operand(x, 0, i, n), operand(x, 1, i, n)), n);
  });
}

void combine_backward(Operator op, float* dx, const float* dy, const OperandRuns& runs,
                      size_t which) {
  const OperandRuns x = runs;
  Vec total = 0.0F;
  for_runs(x.count, [&](size_t i, size_t n) {
    const Vec d = load(dy + i, n) * slope(op, operand(x, 0, i, n), operand(x, 1, i, n), which == 0);
    if (x.single[which]) {
      total += select(first_lanes(n), d, 0.0F);
    } else {
      store(dx + i, load(dx + i, n) + d, n);
    }
  });
  if (x.single[which]) *dx += sum(total);
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::ArithmeticKernels&
neuma::kernels_for<neuma::nn::ArithmeticKernels, neuma::simd::isa>() {
  static constexpr nn::ArithmeticKernels table = {simd::combine};
  return table;
}

template <>
const neuma::nn::ArithmeticGradientKernels&
neuma::kernels_for<neuma::nn::ArithmeticGradientKernels, neuma::simd::isa>() {
  static constexpr nn::ArithmeticGradientKernels table = {simd::combine_backward};
  return table;
}
