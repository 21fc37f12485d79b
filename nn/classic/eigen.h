// The linear algebra of LDA, PCA and kernel ridge, in double precision.
#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

/// Takes the mean of the given rows from each of them, and returns it.
std::vector<double> centre_rows(Tensor& x, std::span<const std::size_t> rows);
/// x^T x / rows, as [columns, columns]: the covariance, if the columns have mean zero.
std::vector<double> second_moments(const Tensor& x);

/// A = sum_k values[k] v_k v_k^T, for unit vectors v_k at right angles.
struct Eigensystem {
  std::vector<double> values;   // The largest first.
  std::vector<double> vectors;  // [size, size]; row k is v_k.
};

/// `matrix` is [size, size] and symmetric.
Eigensystem decompose_symmetric(std::vector<double> matrix, std::size_t size);

}  // namespace neuma::nn
