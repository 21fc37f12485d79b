// Element-wise functions of two runs of values, and their derivatives.
#pragma once

#include <cstddef>

namespace neuma::nn {

/// `prelu` is a where a > 0, else a b.
enum class Operator { add, subtract, multiply, divide, maximum, minimum, prelu };

/// `count` values of a and b. One that is `single` has one value, which stands for all.
struct OperandRuns {
  const float* data[2];
  bool single[2];
  std::size_t count;
};

struct ArithmeticKernels {
  void (*combine)(Operator op, float* y, const OperandRuns& x);
};

struct ArithmeticGradientKernels {
  /// Adds dy times the derivative by operand `n` to dx, which is laid out like that operand.
  void (*combine_backward)(Operator op, float* dx, const float* dy, const OperandRuns& x,
                           std::size_t n);
};

}  // namespace neuma::nn
