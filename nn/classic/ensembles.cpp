// The two ways to train `Trees`: Breiman, "Random forests", and Friedman, "Greedy function
// approximation: a gradient boosting machine".
#include <neuma/base/host.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/tree_growth.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr std::size_t most_trees = 100'000;

std::vector<float> checked_labels(const RowSource& x, std::span<const int> labels,
                                  std::size_t classes) {
  check_matrix(x.shape);
  rows_by_class(labels, x.rows, classes);
  return {labels.begin(), labels.end()};
}

std::span<const float> checked_targets(const RowSource& x, std::span<const float> targets) {
  check_matrix(x.shape);
  check_targets(targets, x.rows);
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

constexpr double most_unsampled = 150'000, rows_per_leaf = 4000;
/// Where a class is unlikely the loss is nearly straight, and Newton's step overshoots by up to the
/// inverse of its probability. Unbounded, the scores of a rare class diverge.
constexpr float most_log_odds_step = 1;
/// Rows are shared among threads in stretches of so many.
constexpr std::size_t stretch = 1 << 14;

/// Returns the largest |g| and h, and the mean |g|.
std::pair<Gradient, double> write_gradients(const BoostedRows& all, std::span<Gradient> gradients) {
  std::vector<GradientSizes> parts(all.count / stretch + 1);
  parallel_ranges(all.count, stretch, [&](std::size_t begin, std::size_t end) {
    BoostedRows some = all;
    for (const float** values : {&some.sums, &some.offsets, &some.truths, &some.weights})
      *values = *values != nullptr ? *values + begin : nullptr;
    some.count = end - begin;
    some.seed += begin;
    parts[begin / stretch] = kernels<TreeKernels>().write_gradients(some, &gradients[begin]);
  });
  Gradient largest{};
  double total = 0;
  for (const GradientSizes& part : parts) {
    largest = {std::max(largest.g, part.largest.g), std::max(largest.h, part.largest.h)};
    total += part.total;
  }
  return {largest, total / all.count};
}

}  // namespace

Trees Trees::forest(const RowSource& x, std::span<const float> y, std::size_t classes,
                    const ForestOptions& options) {
  check_range("the number of trees", options.trees, 1, most_trees);
  check_range("the depth", options.most_depth, 1, deepest);
  check_positive("the rows in a leaf", options.least_leaf_rows);
  const std::vector<float> weights =
      weigh_rows(y, classes, options.class_weights, options.row_weights);
  const BinnedFeatures binned(x);
  // Features are drawn, not columns. A bundle drawn whole would be one in a few, and a split would
  // then too often see only columns that say nothing.
  const std::size_t usual =
      classes > 0 ? static_cast<std::size_t>(std::sqrt(x.columns)) : x.columns;
  const std::size_t tried = options.features > 0 ? options.features : usual;
  const bool draws = tried < x.columns;
  const std::size_t columns = draws ? x.columns : binned.columns.size();
  const TreeRules rules{.outputs = std::max<std::size_t>(classes, 1),
                        .drawn_features = draws ? tried : 0,
                        .most_leaves = SIZE_MAX,
                        .most_depth = options.most_depth,
                        .cut = {.least_rows = options.least_leaf_rows, .least_weight = 1e-30}};

  Trees model;
  model.width_ = rules.outputs;
  model.start_ = classes > 0 ? std::vector<float>(classes) : best_constant(y, weights, 0);
  model.trees_.resize(options.trees);
  std::vector<std::vector<double>> gains(options.trees, std::vector<double>(x.columns));
  parallel_job(options.trees, [&](std::size_t t) {
    check_stop();
    // A bootstrap sample: as many rows as there are, drawn with replacement.
    Random random(options.seed, t);
    TreeGrower grower(binned, rules);
    std::vector<Gradient>& gradients = grower.gradients;
    for (std::size_t i = 0; i < x.rows; ++i) ++gradients[random.below(x.rows)].h;
    Gradient largest{};
    for (std::size_t i = 0; i < x.rows; ++i) {
      const float h = gradients[i].h *= weights[i];
      gradients[i].g = classes > 0 ? y[i] : h * (y[i] - model.start_[0]);
      largest = {std::max(largest.g, std::abs(gradients[i].g)), std::max(largest.h, h)};
    }
    Tree& tree = model.trees_[t] =
        grower.grow(random.permutation(columns), largest, random, gains[t]);
    for (float& value : tree.values) value /= options.trees;
  });
  for (const auto& of_tree : gains) add_shares(of_tree, 1.0 / options.trees, model.importance_);
  return model;
}

Trees Trees::boosted(const RowSource& x, std::span<const float> y, std::size_t classes,
                     const BoostingOptions& options) {
  check(options);
  const std::vector<float> weights =
      weigh_rows(y, classes, options.class_weights, options.row_weights);
  const TreeRules rules{
      .outputs = 1,
      .drawn_features = 0,
      .most_leaves = options.most_leaves,
      .most_depth = options.most_depth,
      .cut = {.least_rows = std::clamp<std::size_t>(x.rows / 10, 1, options.least_leaf_rows),
              .least_weight = 1e-3 * spread_of(weights).mean,
              .l2 = options.l2}};
  const BinnedFeatures binned(x);

  Trees model;
  model.link_ = classes == 0 ? Link::identity : classes == 2 ? Link::logistic : Link::softmax;
  model.start_ = best_constant(y, weights, classes);
  const std::size_t outputs = model.start_.size();
  model.trees_.resize(options.rounds * outputs);
  Tensor sums({outputs, x.rows});
  for (std::size_t k = 0; k < outputs; ++k) std::ranges::fill(sums.row(k), model.start_[k]);
  // A long table tells where to split from a part of its rows, which each tree draws anew.
  const double sample_share =
      std::max(0.1, std::max(most_unsampled, rows_per_leaf * options.most_leaves) / x.rows);
  std::vector<double> mean_sizes(outputs);
  std::vector<float> offsets(outputs > 1 ? x.rows : 0);
  std::vector<std::vector<double>> output_gains(outputs, std::vector<double>(x.columns));

  const auto add_tree = [&](std::size_t number, TreeGrower& grower) {
    const std::size_t output = number % outputs;
    Random random(options.seed, number);
    const int label = classes == 0 ? -1 : classes == 2 ? 1 : static_cast<int>(output);
    // Importance sampling: a third of the sample is drawn evenly, and the rest by the size of the
    // gradient, whose mean is known from the round before. Rare classes and outliers are all kept.
    const double wanted = mean_sizes[output] > 1e-30 ? sample_share : 1;
    const BoostedRows rows{
        .sums = sums.row(output).data(),
        .offsets = outputs > 1 ? offsets.data() : nullptr,
        .truths = y.data(),
        .weights = weights.data(),
        .count = x.rows,
        .label = label,
        .share = options.row_share,
        .base = static_cast<float>(wanted < 1 ? wanted / 3 : 1),
        .slope = static_cast<float>(wanted < 1 ? 2 * wanted / 3 / mean_sizes[output] : 0),
        .seed = static_cast<std::uint32_t>(random.bits())};
    const auto [largest, mean_size] = write_gradients(rows, grower.gradients);
    mean_sizes[output] = mean_size;
    Tree& tree = model.trees_[number] =
        grower.grow(random_part(binned.columns.size(), options.feature_share, random), largest,
                    random, output_gains[output]);
    const float limit = classes > 0 ? most_log_odds_step : INFINITY;
    for (float& value : tree.values) value = std::clamp(value * options.rate, -limit, limit);
    grower.add_leaves(tree, weights, sums.row(output));
    tree.first_output = output;
  };
  with_workers([&] {
    // Threads share the rows of each tree. With few rows and enough outputs, each grows whole
    // trees.
    const std::size_t threads = available_threads();
    const std::size_t shards = std::clamp<std::size_t>(x.rows / stretch, 1, threads);
    std::vector<TreeGrower> growers;
    while (growers.size() < (shards == 1 && outputs >= threads ? threads : 1))
      growers.emplace_back(binned, rules, shards);
    for (std::size_t first = 0; first < model.trees_.size(); first += outputs) {
      check_stop();
      parallel_ranges(offsets.size(), stretch, [&](std::size_t begin, std::size_t end) {
        kernels<TreeKernels>().log_sum_exp(&sums[begin], outputs, x.rows, end - begin,
                                           offsets.data() + begin);
      });
      if (growers.size() == 1) {
        for (std::size_t output = 0; output < outputs; ++output)
          add_tree(first + output, growers[0]);
        continue;
      }
      parallel_for(growers.size(), [&](std::size_t share) {
        for (std::size_t output = share; output < outputs; output += growers.size())
          add_tree(first + output, growers[share]);
      });
    }
  });
  std::vector<double> gains(x.columns);
  for (const std::vector<double>& own : output_gains) {
    for (std::size_t f = 0; f < gains.size(); ++f) gains[f] += own[f];
  }
  add_shares(gains, 1, model.importance_);
  return model;
}

Trees Trees::forest_classifier(const RowSource& x, std::span<const int> labels, std::size_t classes,
                               const ForestOptions& options) {
  return forest(x, checked_labels(x, labels, classes), classes, options);
}

Trees Trees::forest_regressor(const RowSource& x, std::span<const float> targets,
                              const ForestOptions& options) {
  return forest(x, checked_targets(x, targets), 0, options);
}

Trees Trees::boosted_classifier(const RowSource& x, std::span<const int> labels,
                                std::size_t classes, const BoostingOptions& options) {
  return boosted(x, checked_labels(x, labels, classes), classes, options);
}

Trees Trees::boosted_regressor(const RowSource& x, std::span<const float> targets,
                               const BoostingOptions& options) {
  return boosted(x, checked_targets(x, targets), 0, options);
}

}  // namespace neuma::nn
