#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/tree_growth.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace neuma::nn {
namespace {

// From so many rows, a forest's leaf is searched in histograms; and any leaf repays keeping them.
constexpr std::size_t histogram_rows = 32, large_leaf_rows = 768;
/// The groups that one task fills at most: their columns are a cache line of each row.
constexpr std::size_t most_task_groups = 8;

void add_up_covers(Tree& tree) {
  for (std::size_t i = tree.nodes.size(); i-- > 0;) {
    const std::size_t next = tree.nodes[i].next;
    if (!tree.is_leaf(i)) tree.covers[i] = tree.covers[next] + tree.covers[next + 1];
  }
}

}  // namespace

TreeGrower::TreeGrower(const BinnedFeatures& x, const TreeRules& rules,
                       std::optional<std::size_t> shards)
    : gradients(x.rows),
      x_(x),
      rules_(rules),
      is_boosting_(shards.has_value()),
      shards_(shards.value_or(1)),
      finder_(x, rules),
      order_(x.rows),
      spare_order_(x.rows) {}

Tree TreeGrower::grow(std::vector<std::size_t> columns, Gradient largest, Random& random,
                      std::span<double> gains) {
  if (columns.size() != columns_.size()) spare_histograms_.clear();
  columns_ = std::move(columns);
  if (rules_.outputs == 1 && rules_.drawn_features == 0) {
    groups_ = groups_of(x_, columns_);
    fixed_ = fixed_point_for(x_.rows, largest);
  }
  tree_ = {};
  splits_.clear();
  Leaf first = root();
  search(first, random);
  open_or_close(std::move(first));
  // With no limit on the leaves, the order does not matter, and the newest is in the cache.
  const bool limited = rules_.most_leaves < x_.rows;
  const auto gains_less = [](const Leaf& a, const Leaf& b) { return a.split.gain < b.split.gain; };
  for (std::size_t leaves = 1; leaves < rules_.most_leaves && !open_.empty(); ++leaves) {
    if (limited) std::swap(*std::max_element(open_.begin(), open_.end(), gains_less), open_.back());
    Leaf parent = std::move(open_.back());
    open_.pop_back();
    divide(parent, leaves + 1 == rules_.most_leaves, random);
    gains[tree_.nodes[parent.node].feature] += parent.split.gain;
  }
  for (Leaf& leaf : open_) close(leaf);
  open_.clear();
  add_up_covers(tree_);
  return tree_;  // A copy has no spare capacity.
}

void TreeGrower::add_leaves(Tree& tree, std::span<const float> weights,
                            std::span<float> sums) const {
  constexpr std::size_t stretch = 1 << 15, block = 4096;
  const std::size_t size = tree.nodes.size();
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = tree.values[tree.nodes[i].leaf];
  Tensor covers({x_.rows / stretch + 1, size});
  parallel_ranges(x_.rows, stretch, [&](std::size_t begin, std::size_t end) {
    std::vector<float> own(4 * size);  // Four sums a node, so that no row waits for the one before.
    for (std::size_t first = begin; first < end; first += block) {
      const std::size_t count = std::min(block, end - first);
      std::uint16_t nodes[block + 64];
      kernels<TreeKernels>().route(splits_.data(), splits_.size(), first, count, nodes);
      for (std::size_t i = 0; i < count; ++i) {
        sums[first + i] += values[nodes[i]];
        own[std::size_t{4} * nodes[i] + i % 4] += weights[first + i];
      }
    }
    for (std::size_t i = 0; i < own.size(); ++i) covers(begin / stretch, i / 4) += own[i];
  });
  std::ranges::fill(tree.covers, 0);
  for (std::size_t i = 0; i < covers.size(); ++i) tree.covers[i % size] += covers[i];
  add_up_covers(tree);
}

std::span<const std::uint32_t> TreeGrower::rows_of(std::size_t node, std::size_t shard) const {
  const Range range = ranges_[node * shards_ + shard];
  return std::span(order_).subspan(range.begin, range.end - range.begin);
}

TreeGrower::Leaf TreeGrower::new_leaf(std::size_t depth) {
  const auto node = static_cast<std::uint32_t>(tree_.nodes.size());
  tree_.nodes.push_back({0, INFINITY, node, 0});
  tree_.covers.push_back(0);
  ranges_.resize((node + 1) * shards_);
  return {node, depth};
}

/// Puts the rows that go left first, each side in its old order, and returns where they end.
template <class Test>
std::uint32_t TreeGrower::partition(Range range, Test goes_right) {
  constexpr std::size_t block = 512;
  std::uint32_t* const lefts = order_.data() + range.begin;
  std::uint32_t* const rights = spare_order_.data() + range.begin;
  const std::size_t size = range.end - range.begin;
  std::size_t right_count = 0;
  for (std::size_t first = 0; first < size; first += block) {
    // The sides are looked up first, so that no move waits for a look-up.
    const std::size_t count = std::min(block, size - first);
    std::uint32_t rows[block];
    std::uint8_t sides[block];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) sides[i] = goes_right(rows[i] = lefts[first + i]);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      lefts[first + i - right_count] = rights[right_count] = rows[i];
      right_count += sides[i];
    }
  }
  std::copy_n(rights, right_count, lefts + size - right_count);
  return range.end - right_count;
}

TreeGrower::Leaf TreeGrower::root() {
  Leaf leaf = new_leaf(0);
  parallel_for(shards_, [&](std::size_t shard) {
    const auto bound = [&](std::uint64_t n) -> std::uint32_t { return n * x_.rows / shards_; };
    const std::uint32_t begin = bound(shard), end = bound(shard + 1);
    std::uint32_t next = begin;
    for (std::uint32_t row = begin; row < end; ++row) {
      order_[next] = row;
      next += gradients[row].h > 0 ? 1 : 0;
    }
    ranges_[shard] = {begin, next};
  });
  for (std::size_t shard = 0; shard < shards_; ++shard) leaf.sums.count += rows_of(0, shard).size();
  return leaf;
}

bool TreeGrower::may_split(const Leaf& leaf) const {
  return leaf.depth < rules_.most_depth && leaf.sums.count >= 2 * rules_.cut.least_rows;
}

bool TreeGrower::suits_histograms(const Leaf& leaf) const {
  return is_boosting_ || (!groups_.empty() && leaf.sums.count >= histogram_rows);
}

/// The children of the `last` split need no search.
void TreeGrower::divide(Leaf& parent, bool last, Random& random) {
  const Split& split = parent.split;
  Leaf left = new_leaf(parent.depth + 1), right = new_leaf(parent.depth + 1);
  const auto [feature, bins, is_bundle] = x_.columns[split.column];
  const std::uint32_t tested = is_bundle ? feature + split.first_right - 1 : feature;
  tree_.nodes[parent.node] = {tested,
                              is_bundle ? x_.threshold(tested, 0, 1)
                                        : x_.threshold(tested, split.last_left, split.first_right),
                              left.node, 0};
  // Where `first_right` is subtracted, the bins that go left wrap around.
  const std::uint8_t first_right = split.first_right, span = is_bundle ? 0 : 255 - first_right;
  const BinnedFeatures::View view =
      x_.view(split.column, is_boosting_ ? x_.rows : parent.sums.count);
  if (is_boosting_) splits_.push_back({view.first, parent.node, left.node, first_right, span});
  const auto goes_right = [=](std::size_t row) {
    return static_cast<std::uint8_t>(view.first[row * view.stride] - first_right) <= span;
  };
  const auto divide_shard = [&](std::size_t shard) {
    const Range range = ranges_[parent.node * shards_ + shard];
    const std::uint32_t middle = partition(range, goes_right);
    ranges_[left.node * shards_ + shard] = {range.begin, middle};
    ranges_[right.node * shards_ + shard] = {middle, range.end};
  };
  shards_ == 1 ? divide_shard(0) : parallel_for(shards_, divide_shard);
  if (suits_histograms(parent)) {
    left.sums = sums_from(split.left, fixed_);
    right.sums = sums_from(split.right, fixed_);
  } else {
    left.sums.count = rows_of(left.node, 0).size();
    right.sums.count = rows_of(right.node, 0).size();
  }

  Leaf& larger = left.sums.count > right.sums.count ? left : right;
  Leaf& smaller = &larger == &left ? right : left;
  if (!last && parent.histograms && may_split(larger)) {
    larger.histograms = std::move(parent.histograms);
    search_histograms(smaller, &larger);
  } else if (!last || !is_boosting_) {
    search(left, random);
    search(right, random);
  }
  release(parent.histograms);
  open_or_close(std::move(left));
  open_or_close(std::move(right));
}

void TreeGrower::search(Leaf& leaf, Random& random) {
  if (suits_histograms(leaf)) {
    if (may_split(leaf) || leaf.sums.g.empty()) search_histograms(leaf, nullptr);
    return;
  }
  if (!finder_.take(rows_of(leaf.node, 0), gradients.data(), leaf.sums) || !may_split(leaf)) return;
  const std::size_t count = columns_.size();
  const bool draws = rules_.drawn_features > 0;
  for (std::size_t c = 0, tried = 0; c < count && (!draws || tried < rules_.drawn_features); ++c) {
    if (draws) std::swap(columns_[c], columns_[c + random.below(count - c)]);
    const Split split = draws ? finder_.best_split_on(leaf.sums, columns_[c])
                              : finder_.best_split(leaf.sums, columns_[c]);
    tried += split.varies ? 1 : 0;
    if (split.gain > leaf.split.gain) leaf.split = split;
  }
}

/// Also searches the sibling, if one is given. It comes with its parent's histograms.
void TreeGrower::search_histograms(Leaf& leaf, Leaf* larger_sibling) {
  const TreeKernels& loops = kernels<TreeKernels>();
  const BinnedRows data{x_.table(), x_.columns.size(), gradients.data(), fixed_};
  std::vector<Histograms> parts(shards_);
  for (Histograms& part : parts) part = take_histograms();
  const std::size_t groups = groups_.size();
  const std::size_t each =
      std::clamp<std::size_t>(groups * shards_ / available_threads(), 1, most_task_groups);
  const std::size_t tasks = (groups + each - 1) / each;
  parallel_for(shards_ * tasks, [&](std::size_t task) {
    const std::size_t shard = task / tasks, first = task % tasks * each;
    const std::size_t end = std::min(first + each, groups);
    for (std::size_t g = first; g < end; ++g)
      std::memset(parts[shard][g].cells, 0, groups_[g].bins * ColumnGroup::most * sizeof(BinSums));
    const std::span<const std::uint32_t> rows = rows_of(leaf.node, shard);
    loops.add_rows(parts[shard][first].cells, &groups_[first], end - first, data, rows.data(),
                   rows.size());
  });

  std::vector<Split> splits(2 * groups);
  parallel_for(groups, [&](std::size_t g) {
    BinSums* const own = parts[0][g].cells;
    BinSums sums{};
    for (std::size_t shard = 1; shard < shards_; ++shard)
      loops.combine(own, parts[shard][g].cells, groups_[g].bins, false);
    splits[2 * g] = best_split_in(own, groups_[g], fixed_, rules_.cut, sums);
    if (g == 0) leaf.sums = sums_from(sums, fixed_);
    if (larger_sibling == nullptr) return;
    BinSums* const rest = larger_sibling->histograms[g].cells;
    loops.combine(rest, own, groups_[g].bins, true);
    splits[2 * g + 1] = best_split_in(rest, groups_[g], fixed_, rules_.cut, sums);
  });
  for (std::size_t i = 0; i < splits.size(); ++i) {
    Leaf* const owner = i % 2 == 0 ? &leaf : larger_sibling;
    if (owner != nullptr && splits[i].gain > owner->split.gain) owner->split = splits[i];
  }
  leaf.histograms = std::move(parts[0]);
  for (Histograms& part : parts) release(part);
}

TreeGrower::Histograms TreeGrower::take_histograms() {
  if (spare_histograms_.empty()) return Histograms(new GroupSums[groups_.size()]);
  Histograms taken = std::move(spare_histograms_.back());
  spare_histograms_.pop_back();
  return taken;
}

void TreeGrower::release(Histograms& histograms) {
  if (histograms) spare_histograms_.push_back(std::move(histograms));
}

void TreeGrower::open_or_close(Leaf leaf) {
  if (leaf.sums.count < large_leaf_rows) release(leaf.histograms);
  if (leaf.split.gain > 0) return open_.push_back(std::move(leaf));
  close(leaf);
}

void TreeGrower::close(Leaf& leaf) {
  release(leaf.histograms);
  tree_.nodes[leaf.node].leaf = tree_.values.size() / rules_.outputs;
  const double weight = std::max(leaf.sums.h + rules_.cut.l2, rules_.cut.least_weight);
  for (const double g : leaf.sums.g) tree_.values.push_back(g / weight);
  tree_.covers[leaf.node] = leaf.sums.h;
}

}  // namespace neuma::nn
