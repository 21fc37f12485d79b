// Grows one tree, for forests and for boosting alike.
//
// Each row brings a value g, for one of the tree's outputs, and a weight h. With G_k and H their
// sums over a leaf, output k of that leaf is G_k / (H + l2), and the best split is the one that
// most raises the sum over leaves of
//
//     score = sum_k G_k^2 / (H + l2).
//
// With g = h at the row's class, that is the fall in Gini impurity; with g = h y, the fall in
// squared error; with a loss's negative gradient and its curvature, a step of Newton's method.
#pragma once

#include <neuma/base/random.h>
#include <neuma/nn/classic/trees.h>

namespace neuma::nn {

/// Each value as the number of its bin: up to 256 for a feature, with about equally many rows each.
/// A split is then found from a histogram, without sorting.
struct BinnedFeatures {
  static constexpr std::size_t most_bins = 256;
  struct Bin {
    float least, most;
  };

  explicit BinnedFeatures(const Tensor& x);
  const std::uint8_t* column(std::size_t feature) const { return &numbers[feature * rows]; }

  std::size_t rows;
  std::vector<std::uint8_t> numbers;   // [features, rows]
  std::vector<std::vector<Bin>> bins;  // For each feature.
};

struct TreeRow {
  std::uint32_t row, output;
  float g, h;
};

struct TreeRules {
  std::size_t outputs;
  std::size_t features_per_split;  // Drawn anew for each split, if fewer than are on offer.
  std::size_t most_leaves, most_depth, least_leaf_rows;
  double least_leaf_weight, l2;
};

/// Splits the leaf that gains most, until a rule stops it, and adds each gain to its feature's
/// entry in `gains`. `row_covers` holds what each row of `x` adds to the covers.
Tree grow_tree(const BinnedFeatures& x, std::vector<TreeRow> rows,
               std::vector<std::size_t> features, const TreeRules& rules,
               std::span<const float> row_covers, Random& random, std::span<double> gains);

}  // namespace neuma::nn
