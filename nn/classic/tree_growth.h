// Grows trees, for forests and for boosting alike.
#pragma once

#include <neuma/base/random.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/trees.h>

#include <memory>
#include <optional>

namespace neuma::nn {

/// It keeps its memory from one tree to the next.
class TreeGrower {
 public:
  /// Boosting gives a number of `shards`: stretches of rows, each for one thread. No bit depends on
  /// it, because every leaf is then searched in histograms. `x` and the rules must outlive it.
  TreeGrower(const BinnedFeatures& x, const TreeRules& rules,
             std::optional<std::size_t> shards = {});

  /// Splits the leaf that gains most, until a rule stops it, and adds each gain to its feature's
  /// entry in `gains`. No gradient may exceed the `largest`. If the rules draw features, then
  /// `columns` lists features.
  Tree grow(std::vector<std::size_t> columns, Gradient largest, Random& random,
            std::span<double> gains);
  /// For boosting: sends all rows down the last tree, which may have been scaled, and adds their
  /// leaves' values to `sums`. A node's cover, which was its H, becomes the weight of those rows.
  void add_leaves(Tree& tree, std::span<const float> weights, std::span<float> sums) const;

  std::vector<Gradient> gradients;  // For each row, for the next tree.

 private:
  /// [groups of columns, bins, 8]
  struct alignas(64) GroupSums {
    BinSums cells[ColumnGroup::cells];
  };
  using Histograms = std::unique_ptr<GroupSums[]>;  // NOLINT(modernize-avoid-c-arrays)

  struct Leaf {
    std::uint32_t node;
    std::size_t depth;
    RowSums sums;  // Only the count, until they are known.
    Split split;
    /// Kept while the leaf is large: its larger child's are then these less the smaller child's.
    Histograms histograms;
  };
  /// Of `order_`.
  struct Range {
    std::uint32_t begin, end;
  };

  std::span<const std::uint32_t> rows_of(std::size_t node, std::size_t shard) const;
  Leaf new_leaf(std::size_t depth);
  Leaf root();
  bool may_split(const Leaf& leaf) const;
  bool suits_histograms(const Leaf& leaf) const;
  void divide(Leaf& parent, bool last, Random& random);
  template <class Test>
  std::uint32_t partition(Range range, Test goes_right);
  void search(Leaf& leaf, Random& random);
  void search_histograms(Leaf& leaf, Leaf* larger_sibling);
  Histograms take_histograms();
  void release(Histograms& histograms);
  void open_or_close(Leaf leaf);
  void close(Leaf& leaf);

  const BinnedFeatures& x_;
  const TreeRules& rules_;
  bool is_boosting_;
  std::size_t shards_;
  SplitFinder finder_;
  FixedPoint fixed_{};
  std::vector<std::size_t> columns_;
  std::vector<ColumnGroup> groups_;  // The same columns, if the rules suit histograms.
  std::vector<std::uint32_t> order_, spare_order_;  // Rows. A leaf's are adjacent in each shard.
  std::vector<Range> ranges_;                       // [nodes, shards]
  std::vector<Histograms> spare_histograms_;
  std::vector<Leaf> open_;           // Leaves that have a split to offer.
  std::vector<BinnedSplit> splits_;  // Of a boosted tree, as they were made.
  Tree tree_;
};

}  // namespace neuma::nn
