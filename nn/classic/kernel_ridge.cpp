#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/kernels.h>
#include <neuma/nn/classic/ridge_solver.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/training_data.h>

#include <utility>

namespace neuma::nn {

KernelRidge KernelRidge::classifier(const Tensor& x, std::span<const int> labels,
                                    std::size_t classes, const KernelRidgeOptions& options) {
  check_matrix(x.shape());
  auto by_class = rows_by_class(labels, x.rows(), classes);
  Tensor one_hot({x.rows(), classes});
  for (std::size_t i = 0; i < x.rows(); ++i) one_hot(i, labels[i]) = 1;
  return RidgeSolver(x, std::move(by_class), options).fit(one_hot, Link::softmax);
}

KernelRidge KernelRidge::tagger(const Tensor& x, const Tensor& y,
                                const KernelRidgeOptions& options) {
  return RidgeSolver(x, one_group(x.rows()), options).fit(y, Link::sigmoid);
}

KernelRidge KernelRidge::regressor(const Tensor& x, const Tensor& y,
                                   const KernelRidgeOptions& options) {
  return RidgeSolver(x, one_group(x.rows()), options).fit(y, Link::none);
}

Tensor KernelRidge::kernel(const Tensor& x) const {
  return packed_.compare(Measure::gaussian, x, gamma_);
}

Tensor KernelRidge::compute(const Tensor& x) const {
  const auto dot = kernels<ClassicKernels>().dot;
  const Tensor features = kernel(projection_(x));
  Tensor scores({x.rows(), biases_.size()});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t c = 0; c < biases_.size(); ++c) {
      const float sum = dot(features.row(i).data(), weights_.row(c).data(), features.columns());
      const float f = biases_[c] + sum;
      scores(i, c) = link_ == Link::softmax   ? sharpness * f
                     : link_ == Link::sigmoid ? 1 / (1 + math::exp(4 - 8 * f))
                                              : f;
    }
    if (link_ == Link::softmax) to_probabilities(scores.row(i));
  }
  return scores;
}

Tensor KernelRidge::mean_of_largest(Tensor kernels) {
  constexpr int nearest = 5;
  Tensor means({kernels.rows(), 1});
  for (std::size_t i = 0; i < kernels.rows(); ++i) {
    const std::span<float> row = kernels.row(i);
    for (int n = 0; n < nearest; ++n) means[i] += std::exchange(row[argmax(row)], 0.0F) / nearest;
  }
  return means;
}

Tensor KernelRidge::closeness(const Tensor& x) const {
  check_width(x, input_shape().back());
  Tensor scaled(x.shape());
  scaler.apply(x, scaled.data());
  return mean_of_largest(kernel(projection_(std::move(scaled))));
}

[[gnu::cold]] Part KernelRidge::to_part() const {
  Part part{"kernel_ridge", Json::object({{"gamma", gamma_}})};
  part.arrays.add("centres", centres_);
  projection_.store(part.arrays);
  part.arrays.halve_precision();
  if (link_ != Link::softmax)
    part.settings.set("link", link_ == Link::sigmoid ? "sigmoid" : "none");
  part.arrays.add("weights", weights_);
  part.arrays.add("biases", biases_);
  return part;
}

[[gnu::cold]] KernelRidge::KernelRidge(const Part& part)
    : projection_(part.arrays),
      gamma_(part.settings["gamma"].number()),
      centres_(part.arrays.floats(
          "centres", {any_length, projection_.empty() ? any_length : projection_.dimensions()})),
      weights_(part.arrays.floats("weights", {any_length, centres_.rows()})),
      biases_(part.arrays.floats("biases", {weights_.rows()})) {
  check_range("gamma", gamma_, 0, 1e30);
  if (const Json* link = part.settings.find("link"))
    link_ = link->string() == "sigmoid" ? Link::sigmoid : Link::none;
  if (link_ == Link::softmax)
    check_range("the number of classes", weights_.rows(), 2, most_classes);
  check_range("the number of centres", centres_.rows(), 1, most_centres);
  check_range("the number of features", centres_.columns(), 1, most_columns);
  packed_ = Points(centres_);
}

}  // namespace neuma::nn
