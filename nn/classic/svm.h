// Support vector machines: f(x) = sum_i beta_i K(x_i, x) + bias, over the few training rows x_i
// whose beta_i is not zero. Several classes get one such function for each pair.
#pragma once

#include <neuma/nn/classic/points.h>
#include <neuma/nn/predictor.h>

namespace neuma::nn {

enum class SvmKernel { linear, rbf };  // K(a, b) is a . b, or exp(-gamma |a - b|^2).

struct SvmOptions {
  SvmKernel kernel = SvmKernel::rbf;
  float cost = 1;                    // C, the price of a row on the wrong side of its margin.
  float gamma = 0;                   // Zero: 1 / (features x the variance of all training values).
  std::vector<float> class_weights;  // Factors of C. Empty: ones.
  float epsilon = 0.1F;              // Regression ignores errors up to this many deviations.
  float tolerance = 1e-3F;
  std::size_t cache_bytes = std::size_t{256} << 20;  // For kernel values, over all threads.
  std::uint64_t seed = 1;                            // Picks the rows that calibrate.
};

/// Scores are class probabilities, the largest of which wins the pairs' vote, or the one value.
class Svm : public Predictor {
 public:
  /// `x` is [rows, features], best standardised. Labels count from 0.
  static Svm classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                        const SvmOptions& options = {});
  /// Standardises the targets, so `cost` and `epsilon` do not depend on their unit.
  static Svm regressor(const Tensor& x, std::span<const float> targets,
                       const SvmOptions& options = {});
  explicit Svm(const Part& part);

  /// f(x) of scaled samples for the pairs (0, 1), (0, 2) ... (1, 2) ...; positive for the first.
  Tensor decisions(const Tensor& x) const;

  Shape input_shape() const override { return {vectors_.columns()}; }
  Part to_part() const override;

 private:
  Svm() = default;
  Tensor compute(const Tensor& x) const override;
  void keep_support(const Tensor& x, std::span<const std::vector<std::size_t>> groups,
                    const Tensor& beta);
  void pack();

  SvmKernel kernel_ = SvmKernel::rbf;
  float gamma_ = 0;
  std::size_t classes_ = 0;  // Zero for regression.
  /// The support vectors, class after class. For the linear kernel, each pair's sum of beta_i x_i.
  Tensor vectors_;
  std::vector<std::int32_t> counts_;  // Support vectors of each class.
  Tensor beta_;                       // [opponents, support vectors]
  std::vector<float> biases_, slopes_;
  std::vector<Points> packed_;
};

}  // namespace neuma::nn
