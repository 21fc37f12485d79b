#include <neuma/base/eigen.h>
#include <neuma/base/error.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/moments.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/training_data.h>

#include <cmath>

namespace neuma::nn {
namespace {

using Vector = std::vector<double>;

/// S^-1, through the eigenvectors of the correlation matrix, which does not depend on the features'
/// units. Directions in which no class varies are left out.
class InverseCovariance {
 public:
  InverseCovariance(Vector s, std::size_t size, double shrinkage) : deviations_(size) {
    for (std::size_t i = 0; i < size; ++i) {
      deviations_[i] = s[i * size + i] > 0 ? std::sqrt(s[i * size + i]) : 1;
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) {
        s[i * size + j] *= (i == j ? 1 : 1 - shrinkage) / (deviations_[i] * deviations_[j]);
      }
    }
    eigen_ = decompose_symmetric(std::move(s), size);
  }

  Vector times(const Vector& x) const {
    const std::size_t size = x.size();
    Vector y(size);
    for (std::size_t k = 0; k < size && eigen_.values[k] > 1e-8; ++k) {
      const double* v = &eigen_.vectors[k * size];
      double along = 0;
      for (std::size_t i = 0; i < size; ++i) along += v[i] * x[i] / deviations_[i];
      for (std::size_t i = 0; i < size; ++i)
        y[i] += along / eigen_.values[k] * v[i] / deviations_[i];
    }
    return y;
  }

 private:
  Vector deviations_;
  Eigensystem eigen_;
};

}  // namespace

Lda Lda::classifier(Tensor x, std::span<const int> labels, std::size_t classes,
                    const LdaOptions& options) {
  check_features(x);
  const std::size_t features = x.columns();
  check_range("the number of features for LDA", features, 1, most_features);
  check_range("the shrinkage", options.shrinkage, 0, 1);
  const auto groups = rows_by_class(labels, x.rows(), classes);
  const std::vector<float> weights = weights_or_ones(options.class_weights, classes);

  double total = 0;
  for (std::size_t c = 0; c < classes; ++c) total += double{weights[c]} * groups[c].size();
  Tensor residuals = std::move(x);
  std::vector<Vector> means(classes);
  Vector priors(classes);
  Vector middle(features);
  for (std::size_t c = 0; c < classes; ++c) {
    priors[c] = double{weights[c]} * groups[c].size() / total;
    means[c] = centre_rows(residuals, groups[c]);
    for (std::size_t d = 0; d < features; ++d) middle[d] += priors[c] * means[c][d];
  }
  Vector moments = second_moments(residuals);
  // A feature that varies only between classes would be left out; shrinkage lends it some variance.
  for (std::size_t d = 0; d < features; ++d) {
    double between = 0;
    for (std::size_t c = 0; c < classes; ++c) {
      if (!groups[c].empty())
        between += priors[c] * (means[c][d] - middle[d]) * (means[c][d] - middle[d]);
    }
    const bool differs = between > 1e-20 * middle[d] * middle[d];
    if (moments[d * features + d] == 0 && differs)
      moments[d * features + d] = options.shrinkage * between;
  }
  const InverseCovariance inverse(std::move(moments), features, options.shrinkage);

  Lda lda;
  lda.coefficients_ = Tensor({classes, features});
  lda.intercepts_ = Tensor({classes});
  for (std::size_t c = 0; c < classes; ++c) {
    lda.intercepts_[c] = -1e30F;  // A class without rows is never the answer.
    if (groups[c].empty()) continue;
    Vector offset = means[c];
    for (std::size_t d = 0; d < features; ++d) offset[d] -= middle[d];
    const Vector w = inverse.times(offset);
    double intercept = math::log(priors[c]);
    for (std::size_t d = 0; d < features; ++d) {
      lda.coefficients_(c, d) = w[d];
      intercept -= lda.coefficients_(c, d) * (means[c][d] + middle[d]) / 2;
    }
    lda.intercepts_[c] = intercept;
  }
  return lda;
}

Tensor Lda::compute(const Tensor& x) const {
  Tensor scores({x.rows(), intercepts_.size()});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t c = 0; c < intercepts_.size(); ++c) {
      double sum = intercepts_[c];
      for (std::size_t d = 0; d < x.columns(); ++d) sum += double{coefficients_(c, d)} * x(i, d);
      scores(i, c) = sum;
    }
    to_probabilities(scores.row(i));
  }
  return scores;
}

[[gnu::cold]] Part Lda::to_part() const {
  Part part{"lda", Json::object()};
  part.arrays.add("coefficients", coefficients_);
  part.arrays.add("intercepts", intercepts_);
  return part;
}

[[gnu::cold]] Lda::Lda(const Part& part)
    : coefficients_(part.arrays.floats("coefficients", {any_length, any_length})),
      intercepts_(part.arrays.floats("intercepts", {coefficients_.rows()})) {
  check_range("the number of classes", coefficients_.rows(), 2, most_classes);
  check_range("the number of features", coefficients_.columns(), 1, most_features);
}

}  // namespace neuma::nn
