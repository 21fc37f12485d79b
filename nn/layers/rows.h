// Kernels that combine rows of values, each on one thread. The rows may lie any distance apart.
#pragma once

#include <neuma/nn/kernels/matrix.h>

namespace neuma::nn {

struct RowKernels {
  /// y = x, or zero if x has no data. Either may be packed.
  void (*copy)(const Matrix& y, const ConstMatrix& x);
  /// y += share (x - y)
  void (*move_towards)(const Matrix& y, const ConstMatrix& x, float share);
  /// Where x > y: y = x and, unless it is null, source = number. `source` is laid out like y.
  void (*keep_larger)(const Matrix& y, float* source, const ConstMatrix& x, float number);
};

struct RowGradientKernels {
  /// dx += factor dy; unless `source` is null, only where source = number. It is laid out like dy.
  void (*add)(const Matrix& dx, const ConstMatrix& dy, float factor, const float* source,
              float number);
  /// Adds each row of dy to the rows of `table` that x names.
  void (*look_up)(const Matrix& table, const ConstMatrix& x, const ConstMatrix& dy);
};

struct LookUpKernels {
  /// In each row, y = table[x[0]] + table[x[1]] + ..., without the numbers that name no row.
  void (*look_up)(const Matrix& y, const ConstMatrix& x, const ConstMatrix& table);
};

}  // namespace neuma::nn
