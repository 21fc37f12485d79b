#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/trees.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr const char* link_names[] = {"identity", "logistic", "softmax"};
constexpr std::size_t abreast = 8;

/// Walks eight samples down a tree side by side, without a branch for the CPU to mispredict, until
/// all rest on leaves.
void descend(const TreeNode* nodes, const float* const (&samples)[abreast],
             std::uint32_t (&at)[abreast]) {
  for (std::uint32_t sum = 0, before = 1; sum != before;) {
    before = sum;
    sum = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < abreast; ++i) {
      const TreeNode& node = nodes[at[i]];
      sum += at[i] = node.next + (samples[i][node.feature] > node.threshold ? 1 : 0);
    }
  }
}

/// A file lists each tree's nodes in order, with a feature of -1 and a `next` of 0 for a leaf.
struct SavedNodes {
  std::vector<std::int32_t> features, next;
  std::vector<float> thresholds, covers, values;

  /// Checks that the `size` nodes from `first` are one tree. It gets no values.
  Tree tree(std::size_t first, std::size_t size, std::size_t feature_count) const {
    Tree tree;
    tree.nodes.reserve(size);
    tree.covers.assign(&covers[first], &covers[first] + size);
    std::vector<std::size_t> levels(size);  // Zero until the node's parent is met.
    levels[0] = 1;
    for (std::uint32_t i = 0, leaves = 0; i < size; ++i) {
      check_range("a node's level", levels[i], 1, Trees::deepest + 1);
      check_positive("a node's cover", tree.covers[i]);
      if (features[first + i] == -1) {
        tree.nodes.push_back({0, INFINITY, i, leaves++});
        continue;
      }
      check_range("a node's feature", features[first + i], 0, feature_count - 1.0);
      check_range("a node's child", next[first + i], i + 1, size - 2.0);
      const std::uint32_t child = next[first + i];
      if (levels[child] + levels[child + 1] > 0) fail("a node has two parents");
      levels[child] = levels[child + 1] = levels[i] + 1;
      tree.nodes.push_back(
          {static_cast<std::uint32_t>(features[first + i]), thresholds[first + i], child, 0});
    }
    return tree;
  }
};

}  // namespace

Tensor Trees::sums(const Tensor& x) const {
  check_width(x, importance_.size());
  Tensor sums({x.rows(), start_.size()});
  for (std::size_t i = 0; i < x.rows(); ++i) std::copy(start_.begin(), start_.end(), &sums(i, 0));
  parallel_ranges(x.rows(), 1024, [&](std::size_t begin, std::size_t end) {
    for (const Tree& tree : trees_) {
      for (std::size_t first = begin; first < end; first += abreast) {
        const float* samples[abreast];
        for (std::size_t i = 0; i < abreast; ++i)
          samples[i] = x.row(std::min(first + i, end - 1)).data();
        std::uint32_t at[abreast] = {};
        descend(tree.nodes.data(), samples, at);
        for (std::size_t i = 0; i < std::min(abreast, end - first); ++i) {
          const float* values = &tree.values[tree.nodes[at[i]].leaf * width_];
          for (std::size_t k = 0; k < width_; ++k)
            sums(first + i, tree.first_output + k) += values[k];
        }
      }
    }
  });
  return sums;
}

Tensor Trees::compute(const Tensor& x) const {
  Tensor sums = this->sums(x);
  if (link_ == Link::identity) return sums;
  if (link_ == Link::logistic) {
    Tensor both({sums.rows(), 2});
    for (std::size_t i = 0; i < sums.rows(); ++i) both(i, 1) = sums[i];
    sums = std::move(both);
  }
  parallel_ranges(sums.rows(), 2048, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) to_probabilities(sums.row(i));
  });
  return sums;
}

[[gnu::cold]] Part Trees::to_part() const {
  std::vector<std::int32_t> sizes;
  std::size_t nodes = 0, values = 0;
  for (const Tree& tree : trees_) {
    nodes += sizes.emplace_back(tree.nodes.size());
    values += tree.values.size();
  }
  Part part{"trees", Json::object({{"link", link_names[static_cast<int>(link_)]}})};
  part.arrays.add("sizes", {sizes.size()}, sizes);
  // A forest may fill much of the memory, so it is written straight into the arrays.
  const auto add = [&](const char* name, const char* type, std::size_t size, const auto& of_node) {
    Array array{name, type, {size}, {}};
    array.bytes.reserve(4 * size);
    for (const Tree& tree : trees_) {
      for (std::size_t i = 0; i < tree.nodes.size(); ++i) array.bytes += bytes_of(of_node(tree, i));
    }
    part.arrays.add(std::move(array));
  };
  add("features", "I32", nodes, [](const Tree& tree, std::size_t i) {
    return std::array{tree.is_leaf(i) ? UINT32_MAX : tree.nodes[i].feature};
  });
  add("next", "I32", nodes, [](const Tree& tree, std::size_t i) {
    return std::array{tree.is_leaf(i) ? 0 : tree.nodes[i].next};
  });
  add("thresholds", "F32", nodes, [](const Tree& tree, std::size_t i) {
    return std::array{tree.is_leaf(i) ? 0 : tree.nodes[i].threshold};
  });
  add("covers", "F32", nodes,
      [](const Tree& tree, std::size_t i) { return std::array{tree.covers[i]}; });
  add("values", "F32", values, [&](const Tree& tree, std::size_t i) {
    return std::span(tree.values)
        .subspan(tree.nodes[i].leaf * width_, tree.is_leaf(i) ? width_ : 0);
  });
  part.arrays.add("start", {start_.size()}, start_);
  part.arrays.add("importance", {importance_.size()}, importance_);
  return part;
}

[[gnu::cold]] Trees::Trees(const Part& part)
    : start_(vector_in(part, "start", any_length)),
      importance_(vector_in(part, "importance", any_length)) {
  const std::string& link = part.settings["link"].string();
  const auto* name = std::find(std::begin(link_names), std::end(link_names), link);
  if (name == std::end(link_names))
    fail("expected the link identity, logistic or softmax, found ", link);
  link_ = static_cast<Link>(name - link_names);
  check_range("the number of outputs", start_.size(), 1,
              link_ == Link::logistic ? 1 : most_classes);
  check_positive("the number of features", importance_.size());
  width_ = link_ == Link::identity ? start_.size() : 1;

  const std::vector<std::int32_t> sizes = part.arrays.integers("sizes", {any_length});
  std::size_t nodes = 0;
  std::size_t leaves = 0;
  for (const std::int32_t size : sizes) {
    check_positive("the size of a tree", size);
    nodes += size;
    leaves += size / 2 + 1;
  }
  const SavedNodes saved{part.arrays.integers("features", {nodes}),
                         part.arrays.integers("next", {nodes}),
                         vector_in(part, "thresholds", nodes), vector_in(part, "covers", nodes),
                         vector_in(part, "values", leaves * width_)};
  const float* values = saved.values.data();
  std::size_t first = 0;
  for (const std::size_t size : sizes) {
    Tree tree = saved.tree(first, size, importance_.size());
    tree.first_output = link_ == Link::softmax ? trees_.size() % start_.size() : 0;
    tree.values.assign(values, values + (size / 2 + 1) * width_);
    values += tree.values.size();
    first += size;
    trees_.push_back(std::move(tree));
  }
}

}  // namespace neuma::nn
