// Sums of decision trees: a random forest, or gradient-boosted trees. Neither needs scaled input.
#pragma once

#include <neuma/nn/classic/row_source.h>
#include <neuma/nn/predictor.h>

namespace neuma::nn {

struct ForestOptions {
  std::size_t trees = 100;
  /// Features tried at each split. Zero: the square root of their number; all, for regression.
  std::size_t features = 0;
  std::size_t most_depth = 64;
  std::size_t least_leaf_rows = 1;
  std::vector<float> class_weights, row_weights;  // Empty: ones.
  std::uint64_t seed = 1;
};

struct BoostingOptions {
  std::size_t rounds = 100;  // A round adds a tree for each class, or one tree for two classes.
  float rate = 0.1F;         // The learning rate, or shrinkage.
  std::size_t most_leaves = 31;
  std::size_t most_depth = 64;
  std::size_t least_leaf_rows = 20;               // Small sets get less: a tenth of their rows.
  float l2 = 0;                                   // Draws the leaves' values towards zero.
  float row_share = 1, feature_share = 1;         // The random part that each tree sees.
  std::vector<float> class_weights, row_weights;  // Empty: ones.
  std::uint64_t seed = 1;
};

/// A sample goes to node `next` if x[feature] <= threshold, else to `next + 1`. A leaf leads to
/// itself: its threshold is infinite.
struct TreeNode {
  std::uint32_t feature;
  float threshold;
  std::uint32_t next;
  std::uint32_t leaf;  // Which row of the tree's values a leaf has.
};

struct Tree {
  std::vector<TreeNode> nodes;  // The root is first, and children follow their parent.
  std::vector<float> covers;    // The weight of the training rows that reached each node.
  std::vector<float> values;    // [leaves, width], added to the sums from `first_output` on.
  std::size_t first_output = 0;

  bool is_leaf(std::size_t node) const { return nodes[node].next == node; }
  /// The share of `parent`'s training rows that went on to `child`.
  double share_of(std::size_t child, std::size_t parent) const {
    return covers[child] / (double{covers[nodes[parent].next]} + covers[nodes[parent].next + 1]);
  }
};

/// Scores are class probabilities, or the one value.
class Trees : public Predictor {
 public:
  /// What the sums are: the scores; the log odds of class 1; or each class's log probability, up
  /// to a constant.
  enum class Link { identity, logistic, softmax };
  static constexpr std::size_t deepest = 64;

  // `x` is [rows, features]. Labels count from 0.
  static Trees forest_classifier(const RowSource& x, std::span<const int> labels,
                                 std::size_t classes, const ForestOptions& options = {});
  static Trees forest_regressor(const RowSource& x, std::span<const float> targets,
                                const ForestOptions& options = {});
  static Trees boosted_classifier(const RowSource& x, std::span<const int> labels,
                                  std::size_t classes, const BoostingOptions& options = {});
  static Trees boosted_regressor(const RowSource& x, std::span<const float> targets,
                                 const BoostingOptions& options = {});
  explicit Trees(const Part& part);

  /// Each feature's share of what all splits gained: for a forest, the Gini importance.
  std::span<const float> importance() const { return importance_; }
  /// `start()` plus the values of the leaves that scaled samples reach, as [samples, outputs].
  Tensor sums(const Tensor& x) const;
  std::span<const float> start() const { return start_; }
  std::span<const Tree> trees() const { return trees_; }
  /// How many values a leaf has.
  std::size_t width() const { return width_; }
  Link link() const { return link_; }

  Shape input_shape() const override { return {importance_.size()}; }
  Part to_part() const override;

 private:
  Trees() = default;
  Tensor compute(const Tensor& x) const override;
  /// With no classes, `y` holds targets; else labels.
  static Trees forest(const RowSource& x, std::span<const float> y, std::size_t classes,
                      const ForestOptions& options);
  static Trees boosted(const RowSource& x, std::span<const float> y, std::size_t classes,
                       const BoostingOptions& options);

  std::vector<Tree> trees_;
  std::vector<float> start_, importance_;
  std::size_t width_ = 1;
  Link link_ = Link::identity;
};

}  // namespace neuma::nn
