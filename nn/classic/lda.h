// Linear discriminant analysis. Each class c is a Gaussian with its own mean m_c and a covariance S
// that all share, so up to a constant its log probability is linear in x:
//
//     w_c . x + b_c,    w_c = S^-1 (m_c - m),    b_c = ln prior_c - w_c . (m_c + m) / 2,
//
// where m is the mean of the class means, weighted by the priors.
#pragma once

#include <neuma/nn/predictor.h>

namespace neuma::nn {

struct LdaOptions {
  std::vector<float> class_weights;  // Factors of the classes' shares, which are the priors.
  float shrinkage = 0;               // From 0 to 1: how far S is drawn towards its diagonal.
};

/// Scores are class probabilities.
class Lda : public Predictor {
 public:
  static constexpr std::size_t most_features = 4096;

  /// `x` is [rows, features]. Constant features, and repeated ones, do no harm.
  static Lda classifier(Tensor x, std::span<const int> labels, std::size_t classes,
                        const LdaOptions& options = {});
  explicit Lda(const Part& part);

  /// w, as [classes, features]. With two classes, the discriminant is row 1 less row 0.
  const Tensor& coefficients() const { return coefficients_; }
  std::span<const float> intercepts() const { return intercepts_; }

  Shape input_shape() const override { return {coefficients_.columns()}; }
  Part to_part() const override;

 private:
  Lda() = default;
  Tensor compute(const Tensor& x) const override;

  Tensor coefficients_, intercepts_;
};

}  // namespace neuma::nn
