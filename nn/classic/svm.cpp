#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/pairwise.h>
#include <neuma/nn/classic/smo.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

/// Checks the data and the options, and returns gamma.
float settle_gamma(const Tensor& x, const SvmOptions& options) {
  check_features(x);
  check_positive("the cost", options.cost);
  check_positive("the tolerance", options.tolerance);
  check_range("gamma", options.gamma, 0, 1e30);
  check_range("epsilon", options.epsilon, 0, 100);
  if (options.gamma > 0) return options.gamma;
  const double variance = spread_of(x).variance;
  return variance > 1e-30 ? 1 / (x.columns() * variance) : 1;
}

KernelCache cache_for(Tensor x, SvmKernel kernel, float gamma, std::size_t bytes) {
  // The caches of the ever smaller problems within take a third as much again.
  return {std::move(x), kernel == SvmKernel::rbf ? Measure::gaussian : Measure::dot, gamma,
          bytes / 4 * 3};
}

Smo solved(KernelCache& kernel, std::vector<SmoVariable> variables, float tolerance) {
  Smo smo(kernel, std::move(variables));
  if (!smo.solve(tolerance)) {
    fail("the SVM does not converge: standardise the features, or lower the cost");
  }
  return smo;
}

/// With labels y_i = +1 or -1: the target is y_i, and y_i beta_i lies between 0 and C.
Smo separate(KernelCache& kernel, const ClassPair& pair, std::span<const float> weights, float cost,
             float tolerance) {
  std::vector<SmoVariable> variables(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float bound = pair.sign(i) * cost * weights[i];
    variables[i] = {pair.sign(i), std::min(bound, 0.0F), std::max(bound, 0.0F)};
  }
  return solved(kernel, std::move(variables), tolerance);
}

/// The place of the pair (a, b), for a < b.
std::size_t pair_index(std::size_t a, std::size_t b, std::size_t classes) {
  return pairs_among(classes) - pairs_among(classes - a) + b - a - 1;
}

/// The function in which the vectors of class `own` have the betas of row `opponent`. Opponents are
/// the other classes in order.
std::size_t function_of(std::size_t own, std::size_t opponent, std::size_t classes) {
  if (classes == 0) return 0;
  return opponent < own ? pair_index(opponent, own, classes)
                        : pair_index(own, opponent + 1, classes);
}

}  // namespace

Svm Svm::classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                    const SvmOptions& options) {
  const FlushDenormals flush;
  Svm svm;
  svm.gamma_ = settle_gamma(x, options);
  svm.kernel_ = options.kernel;
  svm.classes_ = classes;
  const auto groups = rows_by_class(labels, x.rows(), classes);
  svm.biases_.resize(pairs_among(classes));
  svm.slopes_.resize(pairs_among(classes), 1);
  const std::size_t bytes =
      options.cache_bytes / std::min<std::size_t>(thread_count(), pairs_among(classes));

  Tensor beta({classes - 1, x.rows()});
  for_each_pair(groups, options.class_weights, [&](const ClassPair& pair) {
    svm.biases_[pair.index] = pair.lopsided_decision();
    if (pair.is_lopsided()) return;
    KernelCache kernel = cache_for(x.select(pair.rows), svm.kernel_, svm.gamma_, bytes);
    const Smo smo = separate(kernel, pair, pair.weights(), options.cost, options.tolerance);
    svm.biases_[pair.index] = smo.bias();
    for (std::size_t i = 0; i < pair.rows.size(); ++i) {
      beta(i < pair.first_rows ? pair.second - 1 : pair.first, pair.rows[i]) = smo.beta(i);
    }
    svm.slopes_[pair.index] = calibrate(pair, options.seed, [&](std::span<const float> weights) {
      constexpr float rough = 0.2F;  // A slope needs the decisions only roughly.
      const Smo trial = separate(kernel, pair, weights, options.cost, rough);
      std::vector<float> decisions(weights.size(), trial.bias());
      for (std::size_t i = 0; i < weights.size(); ++i) decisions[i] += trial.output(i);
      return decisions;
    });
  });
  svm.keep_support(x, groups, beta);
  return svm;
}

Svm Svm::regressor(const Tensor& x, std::span<const float> targets, const SvmOptions& options) {
  const FlushDenormals flush;
  Svm svm;
  svm.gamma_ = settle_gamma(x, options);
  svm.kernel_ = options.kernel;
  check_targets(targets, x.rows());
  const Spread spread = spread_of(targets);
  const double unit = spread.variance > 0 ? std::sqrt(spread.variance) : 1;

  // Each row has two variables: one pulls f up to y - epsilon, the other down to y + epsilon.
  const std::size_t rows = x.rows();
  std::vector<std::size_t> twice(2 * rows);
  std::vector<SmoVariable> variables(2 * rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const auto y = static_cast<float>((targets[i] - spread.mean) / unit);
    twice[i] = twice[rows + i] = i;
    variables[i] = {y - options.epsilon, 0, options.cost};
    variables[rows + i] = {y + options.epsilon, -options.cost, 0};
  }
  KernelCache kernel = cache_for(x.select(twice), svm.kernel_, svm.gamma_, options.cache_bytes);
  const Smo smo = solved(kernel, std::move(variables), options.tolerance);

  Tensor beta({1, rows});
  for (std::size_t i = 0; i < rows; ++i) beta[i] = unit * (smo.beta(i) + smo.beta(rows + i));
  svm.biases_ = {static_cast<float>(spread.mean + unit * smo.bias())};
  twice.resize(rows);
  svm.keep_support(x, {&twice, 1}, beta);
  return svm;
}

/// `beta` is [opponents, rows of x], and `groups` holds the rows of each class.
void Svm::keep_support(const Tensor& x, std::span<const std::vector<std::size_t>> groups,
                       const Tensor& beta) {
  std::vector<std::size_t> support;
  std::vector<double> weights(kernel_ == SvmKernel::linear ? biases_.size() * x.columns() : 0);
  counts_.resize(groups.size());
  for (std::size_t c = 0; c < groups.size(); ++c) {
    for (const std::size_t i : groups[c]) {
      for (std::size_t opponent = 0; opponent < beta.rows(); ++opponent) {
        const double factor = beta(opponent, i);
        if (factor == 0) continue;
        if (kernel_ == SvmKernel::linear) {
          double* w = &weights[function_of(c, opponent, classes_) * x.columns()];
          for (std::size_t d = 0; d < x.columns(); ++d) w[d] += factor * x(i, d);
        } else if (support.empty() || support.back() != i) {
          support.push_back(i);
          ++counts_[c];
        }
      }
    }
  }
  vectors_ = kernel_ == SvmKernel::rbf ? x.select(support) : Tensor({biases_.size(), x.columns()});
  std::copy(weights.begin(), weights.end(), vectors_.begin());
  beta_ = Tensor({beta.rows(), support.size()});
  for (std::size_t opponent = 0; opponent < beta.rows(); ++opponent) {
    for (std::size_t k = 0; k < support.size(); ++k)
      beta_(opponent, k) = beta(opponent, support[k]);
  }
  pack();
}

void Svm::pack() {
  if (kernel_ == SvmKernel::linear) return packed_.push_back(Points(vectors_));
  const float* next = vectors_.data();
  for (const std::size_t count : counts_) {
    packed_.emplace_back(Tensor({count, vectors_.columns()}, {next, count * vectors_.columns()}));
    next += count * vectors_.columns();
  }
}

Tensor Svm::decisions(const Tensor& x) const {
  check_width(x, vectors_.columns());
  constexpr std::size_t together = 4;  // Their kernel values stay in the first cache.
  const auto dot = kernels<ClassicKernels>().dot;
  const Measure measure = kernel_ == SvmKernel::rbf ? Measure::gaussian : Measure::dot;
  Tensor f({x.rows(), biases_.size()});
  parallel_ranges(x.rows(), 128, [&](std::size_t begin, std::size_t end) {
    for (auto i = begin; i < end; ++i) std::copy(biases_.begin(), biases_.end(), &f(i, 0));
    for (std::size_t c = 0, first = 0; c < packed_.size(); first += packed_[c++].size()) {
      const Points& points = packed_[c];
      Floats values(together * points.stride());
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t turn = (i - begin) % together;
        if (turn == 0) {
          points.compare(measure, x.row(i).data(), std::min(together, end - i), values.data(),
                         gamma_);
        }
        const float* k = values.data() + turn * points.stride();
        if (kernel_ == SvmKernel::linear) {
          for (std::size_t pair = 0; pair < points.size(); ++pair) f(i, pair) += k[pair];
          continue;
        }
        for (std::size_t opponent = 0; opponent < beta_.rows(); ++opponent) {
          f(i, function_of(c, opponent, classes_)) +=
              dot(k, beta_.row(opponent).data() + first, points.size());
        }
      }
    }
  });
  return f;
}

Tensor Svm::compute(const Tensor& x) const {
  return classes_ == 0 ? decisions(x) : couple(decisions(x), slopes_, classes_);
}

[[gnu::cold]] Part Svm::to_part() const {
  Part part{"svm", Json::object({{"kernel", kernel_ == SvmKernel::rbf ? "rbf" : "linear"},
                                 {"gamma", gamma_},
                                 {"classes", classes_}})};
  part.arrays.add("vectors", vectors_);
  part.arrays.add("counts", {counts_.size()}, counts_);
  part.arrays.add("beta", beta_);
  part.arrays.add("biases", {biases_.size()}, biases_);
  part.arrays.add("slopes", {slopes_.size()}, slopes_);
  return part;
}

[[gnu::cold]] Svm::Svm(const Part& part)
    : gamma_(part.settings["gamma"].number()),
      classes_(part.settings["classes"].count(most_classes)) {
  const std::string& kernel = part.settings["kernel"].string();
  if (kernel != "rbf" && kernel != "linear")
    fail("expected the kernel rbf or linear, found ", kernel);
  kernel_ = kernel == "rbf" ? SvmKernel::rbf : SvmKernel::linear;
  check_range("gamma", gamma_, 0, 1e30);
  if (classes_ == 1) fail("expected at least two classes, found one");
  const std::size_t functions = classes_ == 0 ? 1 : pairs_among(classes_);

  counts_ = part.arrays.integers("counts", {classes_ == 0 ? 1 : classes_});
  std::size_t support = 0;
  for (const std::int32_t count : counts_) {
    check_range("a count of support vectors", count, 0, INT32_MAX);
    support += count;
  }
  vectors_ =
      part.arrays.floats("vectors", {kernel_ == SvmKernel::rbf ? support : functions, any_length});
  check_range("the number of features", vectors_.columns(), 1, most_columns);
  beta_ = part.arrays.floats("beta", {classes_ == 0 ? 1 : classes_ - 1, support});
  biases_ = vector_in(part, "biases", functions);
  slopes_ = vector_in(part, "slopes", classes_ == 0 ? 0 : functions);
  pack();
}

}  // namespace neuma::nn
