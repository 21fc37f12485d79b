// Finds the best place to split a leaf's rows, for forests and for boosting alike.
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

#include <neuma/nn/classic/bins.h>
#include <neuma/nn/classic/kernels.h>

namespace neuma::nn {

struct TreeRules {
  std::size_t outputs;
  std::size_t features_per_split;  // Drawn anew for each split, if fewer than are on offer.
  std::size_t most_leaves, most_depth, least_leaf_rows;
  double least_leaf_weight, l2;
};

/// Some rows, with their H and each G_k.
struct RowSums {
  RowSums(std::span<const TreeRow> some_rows, std::size_t outputs);

  std::span<const TreeRow> rows;
  double h = 0;
  std::vector<double> g;
};

struct Split {
  double gain = 0;  // Zero if the rules allow no split that gains.
  std::size_t feature = 0;
  std::size_t last_left = 0, first_right = 0;  // Bins.
  bool varies = false;  // Whether the rows lie in several bins. Only `best_split` says.
};

/// One feature at a time, in only the bins that hold rows. It suits any leaf.
class SplitFinder {
 public:
  SplitFinder(const BinnedFeatures& x, const TreeRules& rules);
  Split best_split(const RowSums& leaf, std::size_t feature);

 private:
  const BinnedFeatures& x_;
  const TreeRules& rules_;
  std::vector<double> cells_;  // For each bin: its rows, H and each G_k. All zero between calls.
};

/// Four features at once, in all their bins: far quicker for all but small leaves, if there is one
/// output. The caller keeps the histograms, which are [bins, 4].
class FeatureQuartet {
 public:
  static constexpr std::size_t size = 4, cells = size * BinnedFeatures::most_bins;

  /// The first four of the `features`, or all.
  FeatureQuartet(const BinnedFeatures& x, std::span<const std::size_t> features);

  void fill(BinSums* histograms, std::span<const TreeRow> rows) const;
  void subtract(BinSums* histograms, const BinSums* part) const;
  /// Of equal ones, that of the first feature.
  Split best_split(const RowSums& leaf, const BinSums* histograms, const TreeRules& rules) const;

 private:
  const TreeKernels* loops_;
  std::size_t features_[size], bins_ = 0;
  const std::uint8_t* columns_[size];
};

}  // namespace neuma::nn
