// The two ways to train `Trees`: Breiman, "Random forests", and Friedman, "Greedy function
// approximation: a gradient boosting machine".
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/tree_growth.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr std::size_t most_trees = 100'000;

std::vector<float> checked_labels(const Tensor& x, std::span<const int> labels,
                                  std::size_t classes) {
  check_features(x);
  rows_by_class(labels, x.rows(), classes);
  return {labels.begin(), labels.end()};
}

std::span<const float> checked_targets(const Tensor& x, std::span<const float> targets) {
  check_features(x);
  check_targets(targets, x.rows());
  return targets;
}

/// Each row's own weight times that of its class.
std::vector<float> weigh_rows(std::span<const float> y, std::size_t classes,
                              std::span<const float> class_weights,
                              std::span<const float> row_weights) {
  std::vector<float> weights = weights_or_ones(row_weights, y.size());
  const std::vector<float> factors = weights_or_ones(class_weights, classes);
  for (std::size_t i = 0; classes > 0 && i < y.size(); ++i) {
    weights[i] *= factors[static_cast<std::size_t>(y[i])];
  }
  return weights;
}

/// Adds each gain's share of them all, times `factor`, to `importance`.
void add_shares(std::span<const double> gains, double factor, std::vector<float>& importance) {
  double total = 0;
  for (const double gain : gains) total += gain;
  importance.resize(gains.size());
  for (std::size_t f = 0; total > 0 && f < gains.size(); ++f)
    importance[f] += factor * gains[f] / total;
}

/// The constant of least loss: the mean, the log odds of class 1, or each class's log share.
std::vector<float> best_constant(std::span<const float> y, std::span<const float> weights,
                                 std::size_t classes) {
  double total = 0;
  std::vector<double> sums(std::max<std::size_t>(classes, 1));
  for (std::size_t i = 0; i < y.size(); ++i) {
    total += weights[i];
    if (classes == 0) sums[0] += double{weights[i]} * y[i];
    if (classes > 0) sums[static_cast<std::size_t>(y[i])] += weights[i];
  }
  if (classes == 0) return {static_cast<float>(sums[0] / total)};
  if (classes == 2) return {static_cast<float>(math::log(sums[1] / sums[0]))};
  std::vector<float> logs(classes);
  for (std::size_t c = 0; c < classes; ++c) logs[c] = math::log(sums[c] / total + 1e-15);
  return logs;
}

/// A random `share` of the numbers below `count`, in order, and at least one.
std::vector<std::size_t> random_part(std::size_t count, double share, Random& random) {
  const auto wanted = static_cast<std::size_t>(std::ceil(share * count));
  std::vector<std::size_t> part;
  part.reserve(wanted);
  for (std::size_t i = 0; i < count; ++i) {
    if (wanted == count || random.uniform() * (count - i) < wanted - part.size()) part.push_back(i);
  }
  return part;
}

}  // namespace

Trees Trees::forest(const Tensor& x, std::span<const float> y, std::size_t classes,
                    const ForestOptions& options) {
  check_range("the number of trees", options.trees, 1, most_trees);
  check_range("the depth", options.most_depth, 1, deepest);
  check_positive("the rows in a leaf", options.least_leaf_rows);
  const std::vector<float> weights =
      weigh_rows(y, classes, options.class_weights, options.row_weights);
  const std::size_t usual =
      classes > 0 ? static_cast<std::size_t>(std::sqrt(x.columns())) : x.columns();
  const TreeRules rules{.outputs = std::max<std::size_t>(classes, 1),
                        .features_per_split = options.features > 0 ? options.features : usual,
                        .most_leaves = SIZE_MAX,
                        .most_depth = options.most_depth,
                        .least_leaf_rows = options.least_leaf_rows,
                        .least_leaf_weight = 1e-30};
  const BinnedFeatures binned(x);

  Trees model;
  model.width_ = rules.outputs;
  model.start_ = classes > 0 ? std::vector<float>(classes) : best_constant(y, weights, 0);
  model.trees_.resize(options.trees);
  std::vector<std::vector<double>> gains(options.trees, std::vector<double>(x.columns()));
  parallel_job(options.trees, [&](std::size_t t) {
    // Each tree gets as many rows as there are, drawn with replacement.
    Random random(options.seed, t);
    std::vector<float> drawn(x.rows());
    for (std::size_t i = 0; i < x.rows(); ++i) ++drawn[random.below(x.rows())];
    std::vector<TreeRow> rows;
    for (std::uint32_t i = 0; i < x.rows(); ++i) {
      const float h = drawn[i] *= weights[i];
      if (h > 0 && classes > 0) rows.push_back({i, static_cast<std::uint32_t>(y[i]), h, h});
      if (h > 0 && classes == 0) rows.push_back({i, 0, h * (y[i] - model.start_[0]), h});
    }
    Tree& tree = model.trees_[t] = grow_tree(
        binned, std::move(rows), random.permutation(x.columns()), rules, drawn, random, gains[t]);
    for (float& value : tree.values) value /= options.trees;
  });
  for (const auto& of_tree : gains) add_shares(of_tree, 1.0 / options.trees, model.importance_);
  return model;
}

Trees Trees::boosted(const Tensor& x, std::span<const float> y, std::size_t classes,
                     const BoostingOptions& options) {
  check_range("the number of rounds", options.rounds, 1, most_trees);
  check_range("the rate", options.rate, 1e-6, 1);
  check_range("the number of leaves", options.most_leaves, 2, 4096);
  check_range("the depth", options.most_depth, 1, deepest);
  check_positive("the rows in a leaf", options.least_leaf_rows);
  check_range("l2", options.l2, 0, 1e30);
  check_range("the share of rows", options.row_share, 1e-6, 1);
  check_range("the share of features", options.feature_share, 1e-6, 1);
  const std::vector<float> weights =
      weigh_rows(y, classes, options.class_weights, options.row_weights);
  const TreeRules rules{
      .outputs = 1,
      .features_per_split = SIZE_MAX,
      .most_leaves = options.most_leaves,
      .most_depth = options.most_depth,
      .least_leaf_rows = std::clamp<std::size_t>(x.rows() / 10, 1, options.least_leaf_rows),
      .least_leaf_weight = 1e-3 * spread_of(weights).mean,
      .l2 = options.l2};
  const BinnedFeatures binned(x);

  Trees model;
  model.link_ = classes == 0 ? Link::identity : classes == 2 ? Link::logistic : Link::softmax;
  model.start_ = best_constant(y, weights, classes);
  Tensor sums = model.sums_at_start(x.rows());
  std::vector<double> gains(x.columns());
  const auto add_tree = [&](std::size_t output, const Tensor& scores) {
    Random random(options.seed, model.trees_.size());
    const std::size_t label = classes == 2 ? 1 : output;
    std::vector<TreeRow> rows;
    rows.reserve(x.rows());
    for (const std::uint32_t i : random_part(x.rows(), options.row_share, random)) {
      // For squared error and cross-entropy alike, the negative gradient is truth less score.
      const float p = scores(i, label);
      const float truth = classes == 0 ? y[i] : y[i] == label ? 1 : 0;
      rows.push_back(
          {i, 0, weights[i] * (truth - p), weights[i] * (classes == 0 ? 1 : p * (1 - p))});
    }
    auto features = random_part(x.columns(), options.feature_share, random);
    Tree tree =
        grow_tree(binned, std::move(rows), std::move(features), rules, weights, random, gains);
    tree.first_output = output;
    for (float& value : tree.values) value *= options.rate;
    model.add_leaves({&tree, 1}, x, sums);
    model.trees_.push_back(std::move(tree));
  };
  with_workers([&] {
    for (std::size_t round = 0; round < options.rounds; ++round) {
      const Tensor scores = model.scores_from(sums);
      for (std::size_t output = 0; output < sums.columns(); ++output) add_tree(output, scores);
    }
  });
  add_shares(gains, 1, model.importance_);
  return model;
}

Trees Trees::forest_classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                               const ForestOptions& options) {
  return forest(x, checked_labels(x, labels, classes), classes, options);
}

Trees Trees::forest_regressor(const Tensor& x, std::span<const float> targets,
                              const ForestOptions& options) {
  return forest(x, checked_targets(x, targets), 0, options);
}

Trees Trees::boosted_classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                                const BoostingOptions& options) {
  return boosted(x, checked_labels(x, labels, classes), classes, options);
}

Trees Trees::boosted_regressor(const Tensor& x, std::span<const float> targets,
                               const BoostingOptions& options) {
  return boosted(x, checked_targets(x, targets), 0, options);
}

}  // namespace neuma::nn
