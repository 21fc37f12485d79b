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
#include <neuma/nn/classic/tree_kernels.h>

#include <array>

namespace neuma::nn {

struct TreeRules {
  /// With several, g = h at one output, and a `Gradient` has that output's number in place of g.
  std::size_t outputs;
  std::size_t drawn_features;  // For each split. Zero: it tries all.
  std::size_t most_leaves, most_depth;
  CutRules cut;
};

/// The H and each G_k of some rows, and their number.
struct RowSums {
  std::size_t count = 0;
  double h = 0;
  std::vector<double> g;
};

struct Split {
  double gain = 0;  // Zero if the rules allow no split that gains.
  std::size_t column = 0;
  /// Bins that hold rows. In a bundle both are the one bin that goes right.
  std::size_t last_left = 0, first_right = 0;
  bool varies = false;  // Whether the rows lie in several bins. Only `SplitFinder` says.
  BinSums left, right;  // Only `best_split_in` says.
};

/// One column at a time, in only the bins that hold rows. It suits any leaf.
class SplitFinder {
 public:
  SplitFinder(const BinnedFeatures& x, const TreeRules& rules);
  /// Turns to the leaf that has these rows. False if they all have the same answer.
  bool take(std::span<const std::uint32_t> rows, const Gradient* gradients, RowSums& sums);
  Split best_split(const RowSums& leaf, std::size_t column);
  /// The same for one feature, which may be a member of a bundle.
  Split best_split_on(const RowSums& leaf, std::size_t feature);

 private:
  struct Row {
    std::uint32_t row, output;
    float g, h;
  };

  /// Adds the rows to the cells, and gives a bit for each bin that holds any.
  std::array<std::uint64_t, BinnedFeatures::most_bins / 64> fill(std::size_t count,
                                                                 std::size_t column);

  const BinnedFeatures& x_;
  const TreeRules& rules_;
  std::vector<Row> rows_;
  std::vector<double> cells_;  // For each bin: its rows, H and each G_k. All zero between calls.
  /// For each feature. One pass over a leaf's rows serves all the members of a bundle.
  std::vector<Split> member_splits_;
  std::vector<std::size_t> searched_bundles_;  // In this leaf.
};

/// Units in which no sum over so many rows overflows, if none has more than the `largest` |g| and
/// h.
FixedPoint fixed_point_for(std::size_t rows, Gradient largest);
RowSums sums_from(const BinSums& sums, const FixedPoint& fixed);
std::vector<ColumnGroup> groups_of(const BinnedFeatures& x, std::span<const std::size_t> columns);
/// From a group's histograms of all bins: far quicker for all but small leaves, if there is one
/// output. Of equal splits it takes that of the first column. It also gives the leaf's `sums`.
Split best_split_in(const BinSums* histograms, const ColumnGroup& group, const FixedPoint& fixed,
                    const CutRules& rules, BinSums& sums);

}  // namespace neuma::nn
