// Products that skip the zeros of one factor, such as the output of a ReLU, its gradient, or
// one-hot symbols. Adding zero changes no sum, so the bits are those of the full product.
#pragma once

#include <neuma/nn/kernels/product.h>

namespace neuma::nn {

/// Computes the product and returns true if a sample of one factor has enough zeros to repay it.
bool multiply_if_sparse(const Product& product);

/// A factor as [depth, width], which memory may hold transposed.
struct Oriented {
  ConstMatrix matrix;
  bool transposed;
};

/// c = start + sparse^T dense, or all of that transposed.
struct SparseProduct {
  static constexpr std::size_t most_rows = 192, most_columns = 256;

  Matrix c;
  ConstMatrix start;
  Oriented sparse, dense;
  bool turned;    // Whether c and `start` are the transposes.
  float* b_sums;  // If not null, takes the sums of the rows of `dense` or, if `turned`, `sparse`.
};

struct SparseKernels {
  /// For the `rows` from i on and the `columns` from j on, within the limits above.
  void (*multiply)(const SparseProduct& product, std::size_t i, std::size_t rows, std::size_t j,
                   std::size_t columns);
};

}  // namespace neuma::nn
