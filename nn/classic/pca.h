// Principal component analysis: the directions, at right angles, along which the rows vary most.
// They are the eigenvectors of the covariance, and the eigenvalues are the variances along them.
#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

struct Pca {
  /// `x` is [rows, features]. Components beyond its rank are zero. With over 128 features more than
  /// components, they are found by iteration: closely, but not exactly.
  Pca(const Tensor& x, std::size_t components);
  /// [rows, components]
  Tensor project(const Tensor& x) const;

  std::vector<float> mean;
  Tensor axes;                // [components, features]; the largest entry of each is positive.
  std::vector<float> shares;  // Of the whole variance: the explained variance ratio.
};

}  // namespace neuma::nn
