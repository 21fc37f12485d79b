// Kernel ridge regression, which is a radial basis function network fitted in one step:
//
//     f(x) = b + sum_j w_j exp(-gamma |x - c_j|^2),
//
// with one f for each class, tag or number. The centres c_j are some of the training rows. The
// weights minimise the squared error against the targets (one-hot, for classes), plus `penalty`
// times w^T K w, where K is the kernel among the centres. Time grows with the rows only linearly,
// and the model's size not at all. ridge_solver.h does the fitting.
#pragma once

#include <neuma/nn/classic/points.h>
#include <neuma/nn/classic/projection.h>
#include <neuma/nn/predictor.h>

namespace neuma::nn {

struct KernelRidgeOptions {
  float gamma = 0;  // Zero: 1 / (2 x features), which suits standardised ones.
  float penalty = 0.5F;
  std::size_t centres = 768;  // At most. The classes take turns to give one.
  std::uint64_t seed = 1;
  Projection projection;  // If there is one, x and the centres are compared after it.
};

/// Scores are softmax(6 f) for classes and sigmoid(8 f - 4) for tags, which roughly calibrates
/// them.
class KernelRidge : public Predictor {
 public:
  static constexpr std::size_t most_centres = 4096;
  static constexpr float sharpness = 6;
  enum class Link { softmax, sigmoid, none };

  /// `x` is [rows, features], best standardised. Labels count from 0.
  static KernelRidge classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                                const KernelRidgeOptions& options = {});
  /// `y` is [rows, targets]: for a tagger, 0 or 1.
  static KernelRidge tagger(const Tensor& x, const Tensor& y,
                            const KernelRidgeOptions& options = {});
  static KernelRidge regressor(const Tensor& x, const Tensor& y,
                               const KernelRidgeOptions& options = {});
  explicit KernelRidge(const Part& part);

  Shape input_shape() const override {
    return {projection_.empty() ? centres_.columns() : projection_.features()};
  }
  Part to_part() const override;
  /// [rows, 1]: the mean kernel between each row, which it scales, and the nearest five centres.
  Tensor closeness(const Tensor& x) const;

 private:
  friend class RidgeSolver;

  KernelRidge() = default;
  Tensor compute(const Tensor& x) const override;
  /// [rows, centres], for rows after the projection.
  Tensor kernel(const Tensor& x) const;
  static Tensor mean_of_largest(Tensor kernels);

  Link link_ = Link::softmax;
  Projection projection_;
  float gamma_ = 0;
  Tensor centres_, weights_, biases_;  // weights_ is [outputs, centres].
  Points packed_;
};

}  // namespace neuma::nn
