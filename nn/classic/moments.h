// Means and covariances for LDA, PCA and kernel ridge, in double precision.
#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

/// Takes the mean of the given rows from each of them, and returns it.
std::vector<double> centre_rows(Tensor& x, std::span<const std::size_t> rows);
/// x^T x / rows, as [columns, columns]: the covariance, if the columns have mean zero.
std::vector<double> second_moments(const Tensor& x);

}  // namespace neuma::nn
