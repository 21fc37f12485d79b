// The two ways to train `Trees`: Breiman, "Random forests", and Friedman, "Greedy function
// approximation: a gradient boosting machine".
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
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
  std::vector<std::size_t> part(wanted);
  for (std::size_t i = 0, taken = 0; i < count; ++i) {
    if (wanted == count || random.uniform() * (count - i) < wanted - taken) part[taken++] = i;
  }
  return part;
}

void check(const BoostingOptions& options) {
  check_range("the number of rounds", options.rounds, 1, most_trees);
  check_range("the rate", options.rate, 1e-6, 1);
  check_range("the number of leaves", options.most_leaves, 2, 4096);
  check_range("the depth", options.most_depth, 1, Trees::deepest);
  check_positive("the rows in a leaf", options.least_leaf_rows);
  check_range("l2", options.l2, 0, 1e30);
  check_range("the share of rows", options.row_share, 1e-6, 1);
  check_range("the share of features", options.feature_share, 1e-6, 1);
}

/// What boosting has done so far for one of the model's outputs.
struct Output {
  Output(const Tensor& x, float start) : sums({x.rows(), 1}), gains(x.columns()) {
    std::fill(sums.begin(), sums.end(), start);
  }
  Tensor sums;                // For each row.
  std::vector<double> gains;  // For each feature.
};

Tensor side_by_side(std::span<const Output> outputs) {
  Tensor sums({outputs[0].sums.rows(), outputs.size()});
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    for (std::size_t i = 0; i < sums.rows(); ++i) sums(i, k) = outputs[k].sums[i];
  }
  return sums;
}

/// For squared error and cross-entropy alike, the negative gradient is the truth less the score p.
/// The curvature is 1 for a target, and p (1 - p) for the probability of a `label`.
void write_gradients(std::span<const std::size_t> chosen, std::span<const float> y,
                     std::span<const float> weights, const Tensor& scores, std::size_t label,
                     std::vector<TreeRow>& rows) {
  const bool regression = scores.columns() == 1;
  const auto wanted = static_cast<float>(label);
  rows.resize(chosen.size());
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    const std::uint32_t i = chosen[n];
    const float p = scores(i, label);
    const float truth = regression ? y[i] : static_cast<float>(static_cast<int>(y[i] == wanted));
    rows[n] = {i, 0, weights[i] * (truth - p), weights[i] * (regression ? 1 : p * (1 - p))};
  }
}

/// Where all rows grew the tree, none has to walk down it again.
void add_known_leaves(const Tree& tree, const TreeGrower& grower, Tensor& sums) {
  for (std::size_t leaf = 0; leaf < tree.values.size(); ++leaf) {
    const float value = tree.values[leaf];
    for (const TreeRow& row : grower.rows_in(leaf)) sums[row.row] += value;
  }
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
    TreeGrower grower(binned, rules, drawn);
    std::vector<TreeRow>& rows = grower.rows;
    for (std::uint32_t i = 0; i < x.rows(); ++i) {
      const float h = drawn[i] *= weights[i];
      if (h > 0 && classes > 0) rows.push_back({i, static_cast<std::uint32_t>(y[i]), h, h});
      if (h > 0 && classes == 0) rows.push_back({i, 0, h * (y[i] - model.start_[0]), h});
    }
    Tree& tree = model.trees_[t] = grower.grow(random.permutation(x.columns()), random, gains[t]);
    for (float& value : tree.values) value /= options.trees;
  });
  for (const auto& of_tree : gains) add_shares(of_tree, 1.0 / options.trees, model.importance_);
  return model;
}

Trees Trees::boosted(const Tensor& x, std::span<const float> y, std::size_t classes,
                     const BoostingOptions& options) {
  check(options);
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
  const std::size_t outputs = model.start_.size();
  model.trees_.resize(options.rounds * outputs);
  std::vector<Output> so_far;
  for (const float start : model.start_) so_far.emplace_back(x, start);

  const auto add_tree = [&](std::size_t number, const Tensor& scores, TreeGrower& grower) {
    const std::size_t output = number % outputs;
    Random random(options.seed, number);
    write_gradients(random_part(x.rows(), options.row_share, random), y, weights, scores,
                    classes == 2 ? 1 : output, grower.rows);
    Tree& tree = model.trees_[number] = grower.grow(
        random_part(x.columns(), options.feature_share, random), random, so_far[output].gains);
    for (float& value : tree.values) value *= options.rate;
    if (grower.rows.size() == x.rows()) {
      add_known_leaves(tree, grower, so_far[output].sums);
    } else {
      model.add_leaves({&tree, 1}, x, so_far[output].sums);
    }
    tree.first_output = output;
  };
  with_workers([&] {
    // With enough outputs, each thread grows whole trees. Else all threads share each tree.
    const std::size_t threads = available_threads();
    std::vector<TreeGrower> growers;
    while (growers.size() < (outputs >= threads ? threads : 1))
      growers.emplace_back(binned, rules, weights);
    for (std::size_t first = 0; first < model.trees_.size(); first += outputs) {
      const Tensor scores = model.scores_from(side_by_side(so_far));
      parallel_for(growers.size(), [&](std::size_t share) {
        for (std::size_t output = share; output < outputs; output += growers.size())
          add_tree(first + output, scores, growers[share]);
      });
    }
  });
  std::vector<double> gains(x.columns());
  for (const Output& output : so_far) {
    for (std::size_t f = 0; f < gains.size(); ++f) gains[f] += output.gains[f];
  }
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
