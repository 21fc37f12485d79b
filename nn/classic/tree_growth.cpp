#include <neuma/base/threads.h>
#include <neuma/nn/classic/tree_growth.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::nn {
namespace {

// From so many rows, a leaf is searched in quartets; and it repays keeping the histograms.
constexpr std::size_t quartet_rows = 24, large_leaf_rows = 768;

bool is_pure(std::span<const TreeRow> rows) {
  return std::all_of(rows.begin(), rows.end(), [&](const TreeRow& row) {
    return row.output == rows[0].output && row.g * rows[0].h == rows[0].g * row.h;
  });
}

}  // namespace

TreeGrower::TreeGrower(const BinnedFeatures& x, const TreeRules& rules,
                       std::span<const float> row_covers)
    : x_(x), rules_(rules), row_covers_(row_covers), finder_(x, rules) {}

Tree TreeGrower::grow(std::vector<std::size_t> features, Random& random, std::span<double> gains) {
  if (features.size() != features_.size()) spare_histograms_.clear();
  features_ = std::move(features);
  quartets_.clear();
  if (rules_.outputs == 1 && rules_.features_per_split >= features_.size()) {
    for (std::size_t f = 0; f < features_.size(); f += FeatureQuartet::size)
      quartets_.emplace_back(x_, std::span(features_).subspan(f));
  }
  spare_rows_.resize(rows.size());
  closed_.clear();
  tree_ = {};

  Leaf root = new_leaf(rows, 0);
  search(root, random);
  file(std::move(root));
  // With no limit on the leaves, the order does not matter, and the newest is in the cache.
  const bool limited = rules_.most_leaves < rows.size();
  const auto gains_less = [](const Leaf& a, const Leaf& b) { return a.split.gain < b.split.gain; };
  for (std::size_t leaves = 1; leaves < rules_.most_leaves && !open_.empty(); ++leaves) {
    if (limited) std::swap(*std::max_element(open_.begin(), open_.end(), gains_less), open_.back());
    Leaf parent = std::move(open_.back());
    open_.pop_back();
    gains[parent.split.feature] += parent.split.gain;
    divide(parent, leaves + 1 == rules_.most_leaves, random);
  }
  for (Leaf& leaf : open_) close(leaf);
  open_.clear();
  add_covers();
  return std::move(tree_);
}

TreeGrower::Leaf TreeGrower::new_leaf(std::span<const TreeRow> its_rows, std::size_t depth) {
  const auto node = static_cast<std::uint32_t>(tree_.nodes.size());
  tree_.nodes.push_back({0, INFINITY, node, 0});
  return {node, depth, RowSums(its_rows, rules_.outputs),
          depth < rules_.most_depth && its_rows.size() >= 2 * rules_.least_leaf_rows &&
              !is_pure(its_rows)};
}

/// The children of the `last` split need no search.
void TreeGrower::divide(Leaf& parent, bool last, Random& random) {
  const Split& split = parent.split;
  const std::size_t left_rows = partition(parent);
  Leaf left = new_leaf(parent.sums.rows.first(left_rows), parent.depth + 1);
  Leaf right = new_leaf(parent.sums.rows.subspan(left_rows), parent.depth + 1);
  tree_.nodes[parent.node] = {static_cast<std::uint32_t>(split.feature),
                              x_.threshold(split.feature, split.last_left, split.first_right),
                              left.node, 0};

  Leaf& larger = left.size() > right.size() ? left : right;
  if (!last && parent.histograms && larger.may_split && larger.size() >= large_leaf_rows) {
    larger.histograms = std::move(parent.histograms);
    search_quartets(&larger == &left ? right : left, &larger);
  } else if (!last) {
    search(left, random);
    search(right, random);
  }
  release_histograms(parent);
  file(std::move(left));
  file(std::move(right));
}

/// Puts the rows that go left first, each side in its old order, and returns how many they are.
std::size_t TreeGrower::partition(const Leaf& leaf) {
  const std::uint8_t* const column = x_.column(leaf.split.feature);
  TreeRow* const own = rows.data() + (leaf.sums.rows.data() - rows.data());
  TreeRow* left = own;
  TreeRow* right = spare_rows_.data();
  const std::size_t last_left = leaf.split.last_left;
  for (std::size_t first = 0; first < leaf.size(); first += 64) {
    // The sides of 64 rows are looked up first, so that no move waits for a look-up or a guessed
    // branch.
    const TreeRow* const block = own + first;
    const std::size_t count = std::min<std::size_t>(64, leaf.size() - first);
    std::uint64_t rights = 0;
#pragma GCC unroll 8
    for (std::size_t i = count; i-- > 0;)
      rights = 2 * rights + (column[block[i].row] > last_left ? 1 : 0);
    std::uint64_t lefts = ~rights & ~std::uint64_t{0} >> (64 - count);
    for (; rights != 0; rights &= rights - 1) *right++ = block[std::countr_zero(rights)];
    for (; lefts != 0; lefts &= lefts - 1) *left++ = block[std::countr_zero(lefts)];
  }
  std::copy(spare_rows_.data(), right, left);
  return left - own;
}

void TreeGrower::search(Leaf& leaf, Random& random) {
  if (!leaf.may_split) return;
  if (!quartets_.empty() && leaf.size() >= quartet_rows) return search_quartets(leaf, nullptr);
  const std::size_t count = features_.size();
  for (std::size_t f = 0, tried = 0; f < count && tried < rules_.features_per_split; ++f) {
    if (rules_.features_per_split < count)
      std::swap(features_[f], features_[f + random.below(count - f)]);
    const Split split = finder_.best_split(leaf.sums, features_[f]);
    tried += split.varies ? 1 : 0;
    if (split.gain > leaf.split.gain) leaf.split = split;
  }
}

/// Also searches the sibling, if one is given. It comes with its parent's histograms.
void TreeGrower::search_quartets(Leaf& leaf, Leaf* larger_sibling) {
  if (leaf.size() >= large_leaf_rows) leaf.histograms = take_histograms();
  std::vector<Split> splits(2 * quartets_.size());
  parallel_for(quartets_.size(), [&](std::size_t q) {
    const FeatureQuartet& quartet = quartets_[q];
    BinSums passing[FeatureQuartet::cells];
    BinSums* own = leaf.histograms ? &leaf.histograms[q * FeatureQuartet::cells] : passing;
    quartet.fill(own, leaf.sums.rows);
    if (leaf.may_split) splits[2 * q] = quartet.best_split(leaf.sums, own, rules_);
    if (larger_sibling == nullptr) return;
    BinSums* rest = &larger_sibling->histograms[q * FeatureQuartet::cells];
    quartet.subtract(rest, own);
    splits[2 * q + 1] = quartet.best_split(larger_sibling->sums, rest, rules_);
  });
  for (std::size_t i = 0; i < splits.size(); ++i) {
    Leaf* const owner = i % 2 == 0 ? &leaf : larger_sibling;
    if (owner != nullptr && splits[i].gain > owner->split.gain) owner->split = splits[i];
  }
}

TreeGrower::Histograms TreeGrower::take_histograms() {
  if (spare_histograms_.empty())
    return Histograms(new BinSums[quartets_.size() * FeatureQuartet::cells]);
  Histograms taken = std::move(spare_histograms_.back());
  spare_histograms_.pop_back();
  return taken;
}

void TreeGrower::release_histograms(Leaf& leaf) {
  if (leaf.histograms) spare_histograms_.push_back(std::move(leaf.histograms));
}

void TreeGrower::file(Leaf leaf) {
  if (leaf.split.gain > 0) return open_.push_back(std::move(leaf));
  close(leaf);
}

void TreeGrower::close(Leaf& leaf) {
  release_histograms(leaf);
  tree_.nodes[leaf.node].leaf = closed_.size();
  closed_.push_back(leaf.sums.rows);
  const double weight = std::max(leaf.sums.h + rules_.l2, rules_.least_leaf_weight);
  for (const double g : leaf.sums.g) tree_.values.push_back(g / weight);
}

void TreeGrower::add_covers() {
  std::vector<double> covers(tree_.nodes.size());
  for (std::size_t i = covers.size(); i-- > 0;) {
    const TreeNode& node = tree_.nodes[i];
    double cover = 0;
    if (tree_.is_leaf(i)) {
      for (const TreeRow& row : closed_[node.leaf]) cover += row_covers_[row.row];
    } else {
      cover = covers[node.next] + covers[node.next + 1];
    }
    covers[i] = cover;
  }
  tree_.covers.assign(covers.begin(), covers.end());
}

}  // namespace neuma::nn
