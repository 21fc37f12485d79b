#include <neuma/base/threads.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/moments.h>
#include <neuma/nn/classic/ridge_solver.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr float jitter = 1e-3F;  // Keeps the systems solvable when two centres are the same.

}  // namespace

RidgeSolver::RidgeSolver(const Tensor& x, Groups to_draw_from, const KernelRidgeOptions& options) {
  check_features(x);
  check_range("gamma", options.gamma, 0, 1e30);
  check_positive("the penalty", options.penalty);
  check_range("the number of centres", options.centres, 1, KernelRidge::most_centres);
  KernelRidge& ridge = unfitted_;
  ridge.projection_ = options.projection;
  if (!ridge.projection_.empty()) check_width(x, ridge.projection_.features());
  with_workers([&] {
    points_ = ridge.projection_(x);
    ridge.gamma_ = options.gamma > 0 ? options.gamma : 0.5F / points_.columns();
    centre_rows_ = draw_by_turns(std::move(to_draw_from), options.centres, options.seed);
    ridge.centres_ = rounded_to_halves(points_.select(centre_rows_));
    ridge.packed_ = Points(ridge.centres_);

    u_ = inverse_factor(ridge.kernel(ridge.centres_), jitter);
    z_ = ridge.kernel(points_);
    means_ = centre(z_);
    transform_rows(z_, u_);
    v_ = inverse_factor(gram(z_), std::max(options.penalty, jitter));
    transform_rows(z_, v_);
  });
}

std::vector<double> RidgeSolver::centre(Tensor& y) {
  return centre_rows(y, one_group(y.rows())[0]);
}

KernelRidge RidgeSolver::fit(const Tensor& y, KernelRidge::Link link) const {
  check_targets(y, z_.rows() * y.columns());
  Tensor centred = y;
  const std::vector<double> usual = centre(centred);
  KernelRidge ridge = unfitted_;
  ridge.link_ = link;
  ridge.weights_ = product(product(product(transposed(centred), z_), v_), u_);
  ridge.biases_ = Tensor({y.columns()});
  for (std::size_t c = 0; c < y.columns(); ++c) {
    double bias = usual[c];
    for (std::size_t j = 0; j < means_.size(); ++j) bias -= ridge.weights_(c, j) * means_[j];
    ridge.biases_[c] = static_cast<float>(bias);
  }
  return ridge;
}

Tensor RidgeSolver::held_out(const Tensor& y, const Groups& groups) const {
  Tensor residuals = y, result = y;
  centre(residuals);
  const Tensor fitted = dots(z_, product(transposed(residuals), z_));
  for (std::size_t n = 0; n < y.size(); ++n) residuals[n] -= fitted[n];
  for (const std::vector<std::size_t>& group : groups) {
    const Tensor z = z_.select(group);
    Tensor rest = dots(z, z);
    for (float& value : rest) value = -value - 1.0F / y.rows();
    for (std::size_t i = 0; i < group.size(); ++i) rest(i, i) += 1;
    const Tensor w = inverse_factor(rest, 1e-6F);
    const Tensor errors = product(dots(transposed(residuals.select(group)), w), w);
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (std::size_t c = 0; c < y.columns(); ++c) result(group[i], c) -= errors(c, i);
    }
  }
  return result;
}

Tensor RidgeSolver::held_out_closeness(const Groups& groups) const {
  Tensor result({z_.rows(), 1});
  for (const std::vector<std::size_t>& group : groups) {
    Tensor kernels = unfitted_.kernel(points_.select(group));
    for (std::size_t j = 0; j < centre_rows_.size(); ++j) {
      if (!std::ranges::binary_search(group, centre_rows_[j])) continue;
      for (std::size_t i = 0; i < group.size(); ++i) kernels(i, j) = 0;
    }
    const Tensor means = KernelRidge::mean_of_largest(std::move(kernels));
    for (std::size_t i = 0; i < group.size(); ++i) result[group[i]] = means[i];
  }
  return result;
}

}  // namespace neuma::nn
