#include <neuma/base/isa.h>
#include <neuma/nn/classic/eigen.h>
#include <neuma/nn/classic/kernels.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

Tensor less_mean(Tensor x, std::span<const float> mean) {
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t d = 0; d < mean.size(); ++d) x(i, d) -= mean[d];
  }
  return x;
}

}  // namespace

Pca::Pca(const Tensor& x, std::size_t components)
    : mean(x.columns()), axes({components, x.columns()}), shares(components) {
  check_features(x);
  const std::size_t features = x.columns();
  check_range("the number of features for PCA", features, 1, most_features);
  for (std::size_t d = 0; d < features; ++d)
    mean[d] = spread_of(std::span(x).subspan(d), features).mean;
  const Eigensystem eigen = decompose_symmetric(second_moments(less_mean(x, mean)), features);

  double total = 0;
  for (const double value : eigen.values) total += value;
  for (std::size_t k = 0; k < std::min(components, features); ++k) {
    const double* v = &eigen.vectors[k * features];
    const auto [least, most] = std::minmax_element(v, v + features);
    for (std::size_t d = 0; d < features; ++d) axes(k, d) = -*least > *most ? -v[d] : v[d];
    shares[k] = total > 0 ? std::max(eigen.values[k], 0.0) / total : 0;
  }
}

Tensor Pca::project(const Tensor& x) const {
  check_width(x, mean.size());
  const auto dot = kernels<ClassicKernels>().dot;
  const Tensor centred = less_mean(x, mean);
  Tensor y({x.rows(), axes.rows()});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t k = 0; k < axes.rows(); ++k) {
      y(i, k) = dot(centred.row(i).data(), axes.row(k).data(), mean.size());
    }
  }
  return y;
}

}  // namespace neuma::nn
