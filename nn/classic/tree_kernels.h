// The inner loops of growing trees. splits.h gives the mathematics.
#pragma once

#include <cstddef>
#include <cstdint>

namespace neuma::nn {

/// What a row brings to a tree. If h is zero, it is not in the tree's sample.
struct Gradient {
  float g, h;
};

/// Sums over some rows, in fixed point. They are exact, so they do not depend on the order of the
/// rows or on how threads share them, and one instruction adds a row.
struct alignas(16) BinSums {
  std::int64_t g;
  std::uint64_t h_and_count;  // The count is in the low bits.
};

struct FixedPoint {
  double g_unit, h_unit;  // Powers of two.
  int count_bits;
};

/// Columns whose histograms lie side by side, as [bins, 8], and fit the first-level cache.
struct ColumnGroup {
  static constexpr std::size_t most = 8, cells = most * 256;
  std::size_t size, bins;
  std::size_t columns[most];     // Past `size`, any.
  std::int64_t is_bundle[most];  // All ones, or zero.
};

struct BinnedRows {
  const std::uint8_t* bins;  // [rows, width]
  std::size_t width;
  const Gradient* gradients;
  FixedPoint fixed;
};

/// What each side of a split must have.
struct CutRules {
  std::size_t least_rows;
  double least_weight, l2;
};

/// For each column of a group: the highest score of an allowed split, or zero; its bin; and the
/// sums up to that bin or, for a bundle, in it.
struct BestCuts {
  double score[ColumnGroup::most];
  std::size_t bin[ColumnGroup::most];
  BinSums sums[ColumnGroup::most], all;
};

/// One output of boosting, for some rows. Its score is the sum, or for a class sigmoid(sum), or
/// exp(sum - offset) if there are offsets.
struct BoostedRows {
  const float *sums, *offsets, *truths, *weights;
  std::size_t count;
  int label;  // Below zero for a target.
  /// A row is kept with the chance `share` times q = min(1, base + slope |g|), and then counts 1 /
  /// q times.
  float share, base, slope;
  std::uint32_t seed;  // Of the first row. Each next row's is one more.
};

struct GradientSizes {
  Gradient largest;  // Of |g| and h, as they were written.
  float total;       // Of |g|, before any row was dropped.
};

/// A row in `node` moves to `next`, or to `next + 1` if its bin is at most `span` above
/// `first_right`.
struct BinnedSplit {
  const std::uint8_t* bins;  // For each row, and 64 more.
  std::uint32_t node, next;
  std::uint8_t first_right, span;
};

struct TreeKernels {
  /// Adds the rows to the histograms of `group_count` groups.
  void (*add_rows)(BinSums* histograms, const ColumnGroup* groups, std::size_t group_count,
                   const BinnedRows& data, const std::uint32_t* rows, std::size_t count);
  /// Adds `part` to `sums`, or subtracts it, in a whole number of bins of a group.
  void (*combine)(BinSums* sums, const BinSums* part, std::size_t bins, bool subtract);
  BestCuts (*best_cuts)(const BinSums* histograms, const ColumnGroup& group,
                        const FixedPoint& fixed, const CutRules& rules);
  GradientSizes (*write_gradients)(const BoostedRows& rows, Gradient* gradients);
  /// Writes the nodes in which `count` rows from `first` on end, and up to 64 more. Each split is
  /// tried on all rows, many at once, which is quicker than following each down a small tree.
  void (*route)(const BinnedSplit* splits, std::size_t split_count, std::size_t first,
                std::size_t count, std::uint16_t* nodes);
  /// The offsets that make a softmax of `sums`, which is [outputs, stride].
  void (*log_sum_exp)(const float* sums, std::size_t outputs, std::size_t stride, std::size_t count,
                      float* offsets);
};

}  // namespace neuma::nn
