// Eigenvalues of a symmetric matrix, in double precision.
#pragma once

#include <cstddef>
#include <vector>

namespace neuma {

/// y += factor x. Four at a time, which the compiler turns into vector instructions.
inline void add_scaled(double* __restrict y, double factor, const double* __restrict x,
                       std::size_t size) {
  std::size_t i = 0;
  for (; i + 4 <= size; i += 4) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < 4; ++lane) y[i + lane] += factor * x[i + lane];
  }
  for (; i < size; ++i) y[i] += factor * x[i];
}

/// A = sum_k values[k] v_k v_k^T, for unit vectors v_k at right angles.
struct Eigensystem {
  std::vector<double> values;   // The largest first.
  std::vector<double> vectors;  // [size, size]; row k is v_k.
};

/// `matrix` is [size, size] and symmetric.
Eigensystem decompose_symmetric(std::vector<double> matrix, std::size_t size);

}  // namespace neuma
