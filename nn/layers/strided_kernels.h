// The innermost loops of the operations in strided.h.
#pragma once

#include <cstddef>

namespace neuma::nn::strided {

/// What becomes of one value of a and one of b. A comparison gives 1 or 0.
enum class Formula {
  copy,  // a
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  less,
  equal,
  prelu,       // a where a > 0, else a b
  clip,        // a, held between 0 and b
  hard_swish,  // a (a / 6 + 1 / 2), with that factor held between 0 and 1
  mask,        // a where b is not 0, else 0
  round,       // a to the nearest whole number, ties to even
  sine,        // sin(a + pi b)
  arctangent,
  erf
};

/// A loop, and how far each of its turns moves through the output and the two operands.
struct Loop {
  std::ptrdiff_t count = 1, y = 0, a = 0, b = 0;
};

struct Block {
  float* y;
  const float *a, *b;
  Loop rows, columns, outer_depth, depth;
};

/// Only `copy` takes columns that are not side by side in y.
struct Kernels {
  void (*copy)(float* y, const float* a, const Loop& rows, const Loop& columns);
  void (*map)(const Block& block, Formula formula);
  /// The sum of a b over both depths, or the largest.
  void (*fold)(const Block& block, bool largest);
};

}  // namespace neuma::nn::strided
