#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/kernels.h>
#include <neuma/nn/classic/moments.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

using Vector = std::vector<double>;

constexpr float sharpness = 6;
constexpr double jitter = 1e-3;  // Keeps the system solvable when two centres are the same.

/// Centres are stored in half precision. They are rounded before the fit, so nothing is lost.
Arrays stored(const Tensor& centres) {
  Arrays arrays;
  arrays.add("centres", centres);
  arrays.halve_precision();
  return arrays;
}

/// Cholesky's method, for a positive definite A = L L^T: L replaces its lower triangle.
void factorise(Vector& a, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = a[i * n + j];
      for (std::size_t k = 0; k < j; ++k) rest -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? std::sqrt(std::max(rest, jitter)) : rest / a[j * n + j];
    }
  }
}

/// The x with L L^T x = b.
Vector solve(const Vector& lower, Vector b) {
  const std::size_t n = b.size();
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t k = 0; k < i; ++k) b[i] -= lower[i * n + k] * b[k];
    b[i] /= lower[i * n + i];
  }
  for (std::size_t i = n; i-- > 0;) {
    b[i] /= lower[i * n + i];
    for (std::size_t k = 0; k < i; ++k) b[k] -= lower[i * n + k] * b[i];
  }
  return b;
}

/// Stretches each row's offset from its family's mean. That adds `steadiness` times the offsets'
/// second moments to F^T F, and leaves each class's sum as it was.
void stretch_families(Tensor& x, std::size_t size, double steadiness) {
  const double stretch = std::sqrt(1 + steadiness);
  for (std::size_t first = 0; first < x.rows(); first += size) {
    for (std::size_t j = 0; j < x.columns(); ++j) {
      double mean = 0;
      for (std::size_t i = first; i < first + size; ++i)
        mean += x(i, j) / static_cast<double>(size);
      for (std::size_t i = first; i < first + size; ++i)
        x(i, j) = mean + stretch * (x(i, j) - mean);
    }
  }
}

void check_families(const Tensor& y, std::size_t size) {
  bool whole = size > 0 && y.rows() % size == 0;
  for (std::size_t i = 0; whole && i < y.rows(); ++i)
    whole = std::ranges::equal(y.row(i), y.row(i - i % size));
  if (!whole) fail("expected the rows in families of ", size, ", each with one label");
}

}  // namespace

KernelRidge KernelRidge::classifier(const Tensor& x, std::span<const int> labels,
                                    std::size_t classes, const KernelRidgeOptions& options) {
  check_matrix(x.shape());
  auto by_class = rows_by_class(labels, x.rows(), classes);
  Tensor one_hot({x.rows(), classes});
  for (std::size_t i = 0; i < x.rows(); ++i) one_hot(i, labels[i]) = 1;
  return {x, one_hot, Link::softmax, std::move(by_class), options};
}

KernelRidge KernelRidge::tagger(const Tensor& x, const Tensor& y,
                                const KernelRidgeOptions& options) {
  return {x, y, Link::sigmoid, one_group(y.rows()), options};
}

KernelRidge KernelRidge::regressor(const Tensor& x, const Tensor& y,
                                   const KernelRidgeOptions& options) {
  return {x, y, Link::none, one_group(y.rows()), options};
}

KernelRidge::KernelRidge(const Tensor& x, const Tensor& y, Link link,
                         std::vector<std::vector<std::size_t>> groups,
                         const KernelRidgeOptions& options)
    : link_(link) {
  check_features(x);
  check_range("gamma", options.gamma, 0, 1e30);
  check_positive("the penalty", options.penalty);
  check_range("the number of centres", options.centres, 1, most_centres);
  check_range("the steadiness", options.steadiness, 0, 1e6);
  check_targets(y, x.rows() * y.columns());
  check_families(y, options.family_size);
  const std::size_t n = std::min(options.centres, x.rows());

  gamma_ = options.gamma > 0 ? options.gamma : 0.5F / x.columns();
  centres_ = stored(x.select(draw_by_turns(std::move(groups), n, options.seed)))
                 .floats("centres", {n, x.columns()});
  packed_ = Points(centres_);

  // With the columns of F = kernel(x) centred, (F^T F + penalty K) w = F^T y. The rest is b.
  Tensor features;
  with_workers([&] { features = kernel(x); });
  const Vector means = centre_rows(features, one_group(x.rows())[0]);
  stretch_families(features, options.family_size, options.steadiness);
  const Tensor among_centres = kernel(centres_);
  Vector system = second_moments(features);
  for (std::size_t i = 0; i < n * n; ++i) {
    system[i] =
        system[i] * x.rows() + options.penalty * among_centres[i] + (i % (n + 1) == 0 ? jitter : 0);
  }
  factorise(system, n);

  weights_ = Tensor({y.columns(), n});
  biases_ = Tensor({y.columns()});
  for (std::size_t c = 0; c < y.columns(); ++c) {
    double bias = 0;
    for (std::size_t i = 0; i < y.rows(); ++i) bias += y(i, c);
    bias /= static_cast<double>(y.rows());
    // F's columns sum to zero only within rounding, which a year's 2,000 would magnify.
    const double offset = link == Link::none ? bias : 0;
    Vector sums(n);
    for (std::size_t i = 0; i < y.rows(); ++i) {
      const double target = y(i, c) - offset;
      for (std::size_t j = 0; j < n && target != 0; ++j) sums[j] += target * features(i, j);
    }
    const Vector w = solve(system, std::move(sums));
    for (std::size_t j = 0; j < n; ++j) {
      weights_(c, j) = w[j];
      bias -= w[j] * means[j];
    }
    biases_[c] = bias;
  }
}

Tensor KernelRidge::kernel(const Tensor& x) const {
  return packed_.compare(Measure::gaussian, x, gamma_);
}

Tensor KernelRidge::compute(const Tensor& x) const {
  const auto dot = kernels<ClassicKernels>().dot;
  const Tensor features = kernel(x);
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

[[gnu::cold]] Part KernelRidge::to_part() const {
  Part part{"kernel_ridge", Json::object({{"gamma", gamma_}}), stored(centres_)};
  if (link_ != Link::softmax)
    part.settings.set("link", link_ == Link::sigmoid ? "sigmoid" : "none");
  part.arrays.add("weights", weights_);
  part.arrays.add("biases", biases_);
  return part;
}

[[gnu::cold]] KernelRidge::KernelRidge(const Part& part)
    : gamma_(part.settings["gamma"].number()),
      centres_(part.arrays.floats("centres", {any_length, any_length})),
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
