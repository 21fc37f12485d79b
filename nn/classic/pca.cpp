#include <neuma/base/eigen.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/moments.h>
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

/// The first `count` eigenvectors of x^T x as rows, scaled, if `whiten`, so that x times each has
/// length 1. Those beyond the rank of x are zero.
Tensor main_directions(const Tensor& x, std::size_t count, bool whiten) {
  const std::size_t size = x.columns();
  const Eigensystem eigen = decompose_symmetric(second_moments(x), size);
  Tensor directions({count, size});
  for (std::size_t k = 0; k < std::min(count, size) && eigen.values[k] > 1e-12 * eigen.values[0];
       ++k) {
    const double scale = whiten ? 1 / std::sqrt(eigen.values[k] * x.rows()) : 1;
    for (std::size_t d = 0; d < size; ++d) directions(k, d) = scale * eigen.vectors[k * size + d];
  }
  return directions;
}

/// `size` unit rows at right angles that nearly span the main directions of x. Multiplying by x^T x
/// stretches those most, so a random start soon turns towards them: Halko, Martinsson and Tropp,
/// "Finding structure with randomness".
Tensor main_subspace(const Tensor& x, std::size_t size) {
  const Tensor columns = transposed(x);
  Tensor basis({size, x.columns()});
  Random random(1);
  for (float& value : basis) value = random.uniform(-1, 1);
  for (int round = 0; round < 6; ++round) {
    const Tensor stretched = dots(columns, transposed(dots(x, basis)));
    basis = dots(main_directions(stretched, size, true), stretched);
  }
  return basis;
}

}  // namespace

Pca::Pca(const Tensor& x, std::size_t components) : mean(x.columns()), shares(components) {
  check_features(x);
  check_range("the number of components", components, 1, 1000);
  double total = 0;
  for (std::size_t d = 0; d < x.columns(); ++d) {
    const Spread spread = spread_of(std::span<const float>(x).subspan(d), x.columns());
    mean[d] = spread.mean;
    total += spread.variance;
  }
  const Tensor centred = less_mean(x, mean);
  if (x.columns() <= components + 128) {
    axes = main_directions(centred, components, false);
  } else {
    const Tensor basis = main_subspace(centred, components + 30);
    axes = dots(main_directions(dots(centred, basis), components, false), transposed(basis));
  }

  const Tensor along = dots(axes, centred);
  for (std::size_t k = 0; k < components; ++k) {
    shares[k] = total > 0 ? spread_of(along.row(k)).variance / total : 0;
    const auto [least, most] = std::minmax_element(axes.row(k).begin(), axes.row(k).end());
    if (-*least <= *most) continue;
    for (float& value : axes.row(k)) value = -value;
  }
}

Tensor Pca::project(const Tensor& x) const {
  check_width(x, mean.size());
  return dots(less_mean(x, mean), axes);
}

}  // namespace neuma::nn
