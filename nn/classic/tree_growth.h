// Grows trees, for forests and for boosting alike.
#pragma once

#include <neuma/base/random.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/trees.h>

#include <memory>

namespace neuma::nn {

/// It keeps its memory from one tree to the next.
class TreeGrower {
 public:
  /// All three must outlive it. `row_covers` holds what each row of `x` adds to a tree's covers.
  TreeGrower(const BinnedFeatures& x, const TreeRules& rules, std::span<const float> row_covers);

  /// Splits the leaf that gains most, until a rule stops it, and adds each gain to its feature's
  /// entry in `gains`.
  Tree grow(std::vector<std::size_t> features, Random& random, std::span<double> gains);
  /// The rows that ended in a leaf of the last tree.
  std::span<const TreeRow> rows_in(std::size_t leaf) const { return closed_[leaf]; }

  std::vector<TreeRow> rows;  // For the next tree, which reorders them.

 private:
  /// [quartets of features, bins, 4]
  using Histograms = std::unique_ptr<BinSums[]>;  // NOLINT(modernize-avoid-c-arrays)

  struct Leaf {
    std::uint32_t node;
    std::size_t depth;
    RowSums sums;
    bool may_split;
    Split split;
    /// Kept while the leaf is large: its larger child's are then these less the smaller child's.
    Histograms histograms;

    std::size_t size() const { return sums.rows.size(); }
  };

  Leaf new_leaf(std::span<const TreeRow> its_rows, std::size_t depth);
  void divide(Leaf& parent, bool last, Random& random);
  std::size_t partition(const Leaf& leaf);
  void search(Leaf& leaf, Random& random);
  void search_quartets(Leaf& leaf, Leaf* larger_sibling);
  Histograms take_histograms();
  void release_histograms(Leaf& leaf);
  void file(Leaf leaf);
  void close(Leaf& leaf);
  void add_covers();

  const BinnedFeatures& x_;
  const TreeRules& rules_;
  std::span<const float> row_covers_;
  SplitFinder finder_;
  std::vector<std::size_t> features_;
  std::vector<FeatureQuartet> quartets_;  // The same features, if the rules suit quartets.
  std::vector<TreeRow> spare_rows_;
  std::vector<Histograms> spare_histograms_;
  std::vector<Leaf> open_;                        // Leaves that have a split to offer.
  std::vector<std::span<const TreeRow>> closed_;  // The rows of the others.
  Tree tree_;
};

}  // namespace neuma::nn
