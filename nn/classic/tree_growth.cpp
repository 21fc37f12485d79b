#include <neuma/base/threads.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/tree_growth.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr std::size_t most_bins = BinnedFeatures::most_bins;

std::vector<BinnedFeatures::Bin> choose_bins(std::vector<float> values) {
  std::sort(values.begin(), values.end());
  std::size_t distinct = 1;
  for (std::size_t i = 1; i < values.size(); ++i) distinct += values[i] != values[i - 1] ? 1 : 0;
  std::vector<BinnedFeatures::Bin> bins;
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    // What is left is shared anew each time, so a very common value wastes no bins.
    const std::size_t spare = most_bins - bins.size();
    const std::size_t share = distinct <= spare ? 1 : (values.size() - begin + spare - 1) / spare;
    while (end < values.size() && (end < begin + share || values[end] == values[end - 1])) {
      distinct -= end == begin || values[end] != values[end - 1] ? 1 : 0;
      ++end;
    }
    bins.push_back({values[begin] + 0.0F, values[end - 1] + 0.0F});  // -0 becomes 0.
  }
  return bins;
}

/// Sums over some rows lie side by side: their number, H, and each G_k.
enum Sum { count_sum, h_sum, first_g_sum };

struct Split {
  double gain = 0;
  std::size_t feature = 0;
  std::size_t last_left = 0, first_right = 0;  // Bins.
  bool varies = false;                         // Whether the rows lie in several bins at all.
};

struct Leaf {
  std::uint32_t node;
  std::size_t begin, end, depth;  // Its rows are those from `begin` to `end`.
  std::vector<double> sums;
  Split split;
  /// [features, bins, sums], in large leaves that try every feature: one child's histograms are
  /// then its parent's less its sibling's.
  std::vector<double> histograms;

  std::size_t size() const { return end - begin; }
};

/// Bins are added to in the innermost loop, two numbers with one instruction.
// NOLINTNEXTLINE(modernize-use-using): in an alias, Clang would ignore the lower alignment.
typedef double TwoSums __attribute__((vector_size(16), aligned(8)));
TwoSums& two_at(double* sums) { return *reinterpret_cast<TwoSums*>(sums); }

/// A bit for each bin that holds rows.
using Occupied = std::array<std::uint64_t, most_bins / 64>;

Occupied occupied_in(const double* cells, std::size_t stride) {
  Occupied occupied{};
  for (std::uint64_t& word : occupied) {
#pragma GCC unroll 8
    for (std::size_t bit = 0; bit < 64; ++bit, cells += stride) {
      word |= static_cast<std::uint64_t>(cells[count_sum] > 0) << bit;
    }
  }
  return occupied;
}

template <class Visit>
void for_each_bin(const Occupied& occupied, const Visit& visit) {
  for (std::size_t word = 0; word < occupied.size(); ++word) {
    for (std::uint64_t bits = occupied[word]; bits != 0; bits &= bits - 1) {
      visit(word * 64 + std::countr_zero(bits));
    }
  }
}

class Grower {
 public:
  Grower(const BinnedFeatures& x, std::vector<TreeRow> rows, std::vector<std::size_t> features,
         const TreeRules& rules, Random& random)
      : x_(x),
        rows_(std::move(rows)),
        spare_rows_(rows_.size()),
        features_(std::move(features)),
        rules_(rules),
        random_(random),
        stride_(first_g_sum + rules.outputs),
        scratch_(most_bins * stride_) {}

  Tree grow(std::span<const float> row_covers, std::span<double> gains) {
    row_covers_ = row_covers;
    Leaf root = new_leaf(0, rows_.size(), 0);
    if (keeps_histograms(root)) root.histograms = histograms_of(root);
    consider(std::move(root));
    // With no limit on the leaves, the order does not matter, and the newest is in the cache.
    const bool limited = rules_.most_leaves < rows_.size();
    for (std::size_t leaves = 1; leaves < rules_.most_leaves && !open_.empty(); ++leaves) {
      const auto gains_less = [](const Leaf& a, const Leaf& b) {
        return a.split.gain < b.split.gain;
      };
      if (limited)
        std::swap(*std::max_element(open_.begin(), open_.end(), gains_less), open_.back());
      Leaf parent = std::move(open_.back());
      open_.pop_back();
      gains[parent.split.feature] += parent.split.gain;
      divide(parent, leaves + 1 == rules_.most_leaves);
    }
    for (const Leaf& leaf : open_) close(leaf);
    return std::move(tree_);
  }

 private:
  std::span<const TreeRow> rows_of(const Leaf& leaf) const {
    return std::span(rows_).subspan(leaf.begin, leaf.size());
  }

  static void add(const TreeRow& row, double* sums) {
    two_at(sums + count_sum) += TwoSums{1, row.h};
    sums[first_g_sum + row.output] += row.g;
  }

  Leaf new_leaf(std::size_t begin, std::size_t end, std::size_t depth) {
    const auto node = static_cast<std::uint32_t>(tree_.nodes.size());
    Leaf leaf{node, begin, end, depth, std::vector<double>(stride_)};
    tree_.nodes.push_back({0, INFINITY, node, 0});
    tree_.covers.push_back(sum_up(leaf));
    return leaf;
  }

  /// Fills the leaf's sums and returns its cover.
  float sum_up(Leaf& leaf) const {
    double cover = 0;
    double h = 0;
    double first_g = 0;  // A sum in memory would make each row wait for the one before.
    for (const TreeRow& row : rows_of(leaf)) {
      cover += row_covers_[row.row];
      h += row.h;
      if (rules_.outputs == 1) first_g += row.g;
      if (rules_.outputs > 1) leaf.sums[first_g_sum + row.output] += row.g;
    }
    leaf.sums[count_sum] = leaf.size();
    leaf.sums[h_sum] = h;
    leaf.sums[first_g_sum] += first_g;
    return cover;
  }

  void close(const Leaf& leaf) {
    tree_.nodes[leaf.node].leaf = tree_.values.size() / rules_.outputs;
    const double weight = std::max(leaf.sums[h_sum] + rules_.l2, rules_.least_leaf_weight);
    for (std::size_t k = first_g_sum; k < stride_; ++k)
      tree_.values.push_back(leaf.sums[k] / weight);
  }

  bool keeps_histograms(const Leaf& leaf) const {
    // From this size on, they take no more memory than the leaf's features do.
    return rules_.features_per_split >= features_.size() && leaf.size() >= most_bins * stride_;
  }

  std::vector<double> histograms_of(const Leaf& leaf) const {
    constexpr std::size_t together = 4;  // Features that share one reading of the rows.
    const std::size_t each = most_bins * stride_;
    std::vector<double> histograms((features_.size() + together - 1) / together * together * each);
    parallel_ranges(features_.size(), together, [&](std::size_t begin, std::size_t end) {
      const std::uint8_t* columns[together];
      for (std::size_t f = 0; f < together; ++f) {
        columns[f] = x_.column(features_[std::min(begin + f, end - 1)]);
      }
      double* cells = &histograms[begin * each];
      const std::size_t stride = stride_;
      for (const TreeRow row : rows_of(leaf)) {
        double* const to[together] = {cells + columns[0][row.row] * stride,
                                      cells + columns[1][row.row] * stride + each,
                                      cells + columns[2][row.row] * stride + 2 * each,
                                      cells + columns[3][row.row] * stride + 3 * each};
#pragma GCC unroll 4
        for (double* cell : to) add(row, cell);
      }
    });
    return histograms;
  }

  /// The best split of one feature, from its histogram. With one output, the sums fit in registers.
  Split scan(const Leaf& leaf, std::size_t feature, const double* cells,
             const Occupied& occupied) const {
    return rules_.outputs == 1 ? scan<1>(leaf, feature, cells, occupied)
                               : scan<most_classes>(leaf, feature, cells, occupied);
  }

  template <std::size_t most_outputs>
  [[gnu::flatten]] Split scan(const Leaf& leaf, std::size_t feature, const double* cells,
                              const Occupied& occupied) const {
    const std::size_t outputs = most_outputs == 1 ? 1 : rules_.outputs;
    const double* all = leaf.sums.data();
    const double* all_g = all + first_g_sum;
    double left_g[most_outputs];
    double unsplit = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      left_g[k] = 0;
      unsplit += all_g[k] * all_g[k];
    }
    unsplit /= all[h_sum] + rules_.l2;

    Split best{.feature = feature};
    double best_score = unsplit * (1 + 1e-12);  // Less than this is rounding.
    const auto least_rows = static_cast<double>(rules_.least_leaf_rows);
    double count = 0;
    double h = 0;
    std::size_t previous = 0;
    for_each_bin(occupied, [&](std::size_t bin) {
      const double* cell = cells + bin * (first_g_sum + outputs);
      double left_squares = 0;
      double right_squares = 0;
      for (std::size_t k = 0; k < outputs; ++k) {
        left_squares += left_g[k] * left_g[k];
        right_squares += (all_g[k] - left_g[k]) * (all_g[k] - left_g[k]);
        left_g[k] += cell[first_g_sum + k];
      }
      // The score is a fraction, and is compared without dividing.
      const double left_h = h + rules_.l2;
      const double right_h = all[h_sum] - h + rules_.l2;
      const double numerator = left_squares * right_h + right_squares * left_h;
      if (numerator > best_score * (left_h * right_h) &&
          std::min(count, all[count_sum] - count) >= least_rows &&
          std::min(h, all[h_sum] - h) >= rules_.least_leaf_weight) {
        best_score = numerator / (left_h * right_h);
        best = {best_score - unsplit, feature, previous, bin};
      }

      count += cell[count_sum];
      h += cell[h_sum];
      previous = bin;
    });
    best.varies = cells[previous * stride_ + count_sum] < count;
    return best;
  }

  /// The same from the rows. `scratch_` is all zeros before and after.
  Split try_feature(const Leaf& leaf, std::size_t feature) {
    const std::uint8_t* column = x_.column(feature);
    const bool small = leaf.size() < most_bins;
    Occupied occupied{};
    for (const TreeRow row : rows_of(leaf)) {
      const std::size_t bin = column[row.row];
      add(row, &scratch_[bin * stride_]);
      if (small) occupied[bin / 64] |= 1ULL << bin % 64;
    }
    if (!small) occupied = occupied_in(scratch_.data(), stride_);
    const Split split = scan(leaf, feature, scratch_.data(), occupied);
    if (!small) std::fill(scratch_.begin(), scratch_.end(), 0);
    for (std::size_t i = leaf.begin; small && i < leaf.end; ++i) {
      double* cell = &scratch_[column[rows_[i].row] * stride_];
      cell[count_sum] = cell[h_sum] = cell[first_g_sum + rows_[i].output] = 0;
    }
    return split;
  }

  Split best_split(const Leaf& leaf) {
    std::vector<Split> known(leaf.histograms.empty() ? 0 : features_.size());
    parallel_ranges(known.size(), 8, [&](std::size_t begin, std::size_t end) {
      for (std::size_t f = begin; f < end; ++f) {
        const double* cells = &leaf.histograms[f * most_bins * stride_];
        known[f] = scan(leaf, features_[f], cells, occupied_in(cells, stride_));
      }
    });
    Split best;
    const std::size_t count = features_.size();
    for (std::size_t f = 0, tried = 0; f < count && tried < rules_.features_per_split; ++f) {
      if (rules_.features_per_split < count) {
        std::swap(features_[f], features_[f + random_.below(count - f)]);
      }
      const Split split = known.empty() ? try_feature(leaf, features_[f]) : known[f];
      tried += split.varies ? 1 : 0;
      if (split.gain > best.gain) best = split;
    }
    return best;
  }

  bool is_pure(const Leaf& leaf) const {
    const TreeRow& first = rows_[leaf.begin];
    return std::all_of(&first, &first + leaf.size(), [&](const TreeRow& row) {
      return row.output == first.output && row.g * first.h == first.g * row.h;
    });
  }

  void consider(Leaf leaf) {
    if (leaf.depth < rules_.most_depth && leaf.size() >= 2 * rules_.least_leaf_rows &&
        !is_pure(leaf)) {
      leaf.split = best_split(leaf);
    }
    if (!keeps_histograms(leaf)) leaf.histograms = std::vector<double>();
    if (leaf.split.gain > 0) return open_.push_back(std::move(leaf));
    close(leaf);
  }

  /// Puts the rows that go left first, each side in its old order, and returns where they end.
  std::size_t partition(const Leaf& leaf) {
    const std::uint8_t* column = x_.column(leaf.split.feature);
    std::size_t left = leaf.begin;
    std::size_t right = 0;
    for (std::size_t first = leaf.begin; first < leaf.end; first += 64) {
      // The sides are looked up first, so that no move waits for a look-up or a guessed branch.
      const std::size_t end = std::min(first + 64, leaf.end);
      std::uint64_t sides = 0;
      for (std::size_t i = end; i-- > first;) {
        sides = 2 * sides + (column[rows_[i].row] <= leaf.split.last_left ? 1 : 0);
      }
      for (std::size_t i = first; i < end; ++i, sides /= 2) {
        const TreeRow row = rows_[i];
        rows_[left] = spare_rows_[right] = row;
        left += sides % 2;
        right += 1 - sides % 2;
      }
    }
    std::copy_n(spare_rows_.begin(), right, rows_.begin() + left);
    return left;
  }

  void divide(Leaf& parent, bool last) {
    const std::size_t middle = partition(parent);
    Leaf children[2] = {new_leaf(parent.begin, middle, parent.depth + 1),
                        new_leaf(middle, parent.end, parent.depth + 1)};
    const Split& split = parent.split;
    const float below = x_.bins[split.feature][split.last_left].most;
    const float above = x_.bins[split.feature][split.first_right].least;
    const float halfway = below / 2 + above / 2;
    tree_.nodes[parent.node] = {static_cast<std::uint32_t>(split.feature),
                                halfway >= below && halfway < above ? halfway : below,
                                children[0].node, 0};

    const bool left_is_larger = children[0].size() > children[1].size();
    Leaf& larger = children[left_is_larger ? 0 : 1];
    Leaf& smaller = children[left_is_larger ? 1 : 0];
    if (!last && keeps_histograms(larger)) {
      smaller.histograms = histograms_of(smaller);
      larger.histograms = std::move(parent.histograms);
      for (std::size_t i = 0; i < larger.histograms.size(); i += 2) {
        two_at(&larger.histograms[i]) -= two_at(&smaller.histograms[i]);
      }
    }
    for (Leaf& child : children) last ? close(child) : consider(std::move(child));
  }

  const BinnedFeatures& x_;
  std::vector<TreeRow> rows_, spare_rows_;
  std::vector<std::size_t> features_;
  const TreeRules& rules_;
  Random& random_;
  std::size_t stride_;
  std::vector<double> scratch_;
  std::span<const float> row_covers_;
  std::vector<Leaf> open_;  // Leaves that have a split to offer.
  Tree tree_;
};

}  // namespace

BinnedFeatures::BinnedFeatures(const Tensor& x)
    : rows(x.rows()), numbers(x.size()), bins(x.columns()) {
  parallel_job(x.columns(), [&](std::size_t feature) {
    std::vector<float> values(rows);
    for (std::size_t i = 0; i < rows; ++i) values[i] = x(i, feature);
    bins[feature] = choose_bins(values);
    std::vector<float> tops(most_bins, INFINITY);
    for (std::size_t b = 0; b < bins[feature].size(); ++b) tops[b] = bins[feature][b].most;
    for (std::size_t i = 0; i < rows; ++i) {
      std::size_t bin = 0;
      for (std::size_t step = most_bins / 2; step > 0; step /= 2) {
        bin += step * static_cast<std::size_t>(tops[bin + step - 1] < values[i]);
      }
      numbers[feature * rows + i] = bin;
    }
  });
}

Tree grow_tree(const BinnedFeatures& x, std::vector<TreeRow> rows,
               std::vector<std::size_t> features, const TreeRules& rules,
               std::span<const float> row_covers, Random& random, std::span<double> gains) {
  return Grower(x, std::move(rows), std::move(features), rules, random).grow(row_covers, gains);
}

}  // namespace neuma::nn
