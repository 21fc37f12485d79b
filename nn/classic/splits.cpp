#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace neuma::nn {
namespace {

constexpr std::size_t most_bins = BinnedFeatures::most_bins;
/// A score must exceed that of the unsplit leaf by this factor. Less is rounding.
constexpr double least_rise = 1 + 1e-12;

enum Sum { count_sum, h_sum, first_g_sum };

/// Bins are added to in the innermost loop, two numbers with one instruction.
using TwoSums = double __attribute__((vector_size(16)));

/// Through a copy, since a bin lacks the alignment that a reference to a vector would promise.
void add_two(double* sums, TwoSums more) {
  TwoSums two;
  std::memcpy(&two, sums, sizeof two);
  two += more;
  std::memcpy(sums, &two, sizeof two);
}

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

/// There must be one.
std::size_t next_bin(const Occupied& occupied, std::size_t after) {
  std::size_t word = after / 64;
  std::uint64_t bits = occupied[word] & ~std::uint64_t{1} << after % 64;
  while (bits == 0) bits = occupied[++word];
  return word * 64 + std::countr_zero(bits);
}

double unsplit_score(const RowSums& leaf, double l2) {
  double squares = 0;
  for (const double g : leaf.g) squares += g * g;
  return squares / (leaf.h + l2);
}

/// Moves the bins to one side in turn, and scores the split after each. In a bundle, each takes the
/// place of the one before. It leaves the cells zero.
template <std::size_t known_outputs>
[[gnu::flatten]] Split scan(const RowSums& leaf, double* cells, const Occupied& occupied,
                            const TreeRules& rules, bool is_bundle) {
  const std::size_t outputs = known_outputs > 0 ? known_outputs : rules.outputs;
  const double* all_g = leaf.g.data();
  const auto all_rows = static_cast<double>(leaf.count);
  const auto least_rows = static_cast<double>(rules.cut.least_rows);
  const double l2 = rules.cut.l2, all_h = leaf.h, unsplit = unsplit_score(leaf, l2);

  Split best;
  double best_score = unsplit * least_rise;
  double count = 0, h = 0, g[known_outputs > 0 ? known_outputs : most_classes];
  std::fill_n(g, outputs, 0);
  std::size_t bins = 0;
  for_each_bin(occupied, [&](std::size_t bin) {
    double* const cell = cells + bin * (first_g_sum + outputs);
    if (is_bundle) std::fill_n(g, outputs, count = h = 0);
    ++bins;
    count += std::exchange(cell[count_sum], 0);
    h += std::exchange(cell[h_sum], 0);
    double squares = 0, other_squares = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      g[k] += std::exchange(cell[first_g_sum + k], 0);
      squares += g[k] * g[k];
      other_squares += (all_g[k] - g[k]) * (all_g[k] - g[k]);
    }
    const double weight = h + l2, other_weight = all_h - h + l2;
    // The score is a fraction, and is compared without dividing.
    const double numerator = squares * other_weight + other_squares * weight;
    if (numerator > best_score * (weight * other_weight) &&
        std::min(count, all_rows - count) >= least_rows &&
        std::min(h, all_h - h) >= rules.cut.least_weight && (bin > 0 || !is_bundle)) {
      best_score = numerator / (weight * other_weight);
      best.last_left = bin;
    }
  });
  best.varies = bins > 1;
  if (best_score == unsplit * least_rise) return best;
  best.gain = best_score - unsplit;
  best.first_right = is_bundle ? best.last_left : next_bin(occupied, best.last_left);
  return best;
}

}  // namespace

SplitFinder::SplitFinder(const BinnedFeatures& x, const TreeRules& rules)
    : x_(x), rules_(rules), cells_(most_bins * (first_g_sum + rules.outputs)) {}

bool SplitFinder::take(std::span<const std::uint32_t> rows, const Gradient* gradients,
                       RowSums& sums) {
  if (rows_.size() < rows.size()) rows_.resize(rows.size());
  searched_bundles_.clear();
  sums = {rows.size(), 0, std::vector<double>(rules_.outputs)};
  const bool has_classes = rules_.outputs > 1;
  const Gradient first = gradients[rows[0]];
  double weight = 0, only_g = 0;  // A sum in memory would make each row wait for the one before.
  bool differ = false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [g, h] = gradients[rows[i]];
    rows_[i] = {rows[i], has_classes ? static_cast<std::uint32_t>(g) : 0, has_classes ? h : g, h};
    differ |= has_classes ? g != first.g : g * first.h != first.g * h;
    weight += h;
    (has_classes ? sums.g[rows_[i].output] : only_g) += rows_[i].g;
  }
  sums.h = weight;
  sums.g[0] += only_g;
  return differ;
}

Occupied SplitFinder::fill(std::size_t count, std::size_t column) {
  const auto [bins, step] = x_.view(column, count);
  const std::size_t stride = first_g_sum + rules_.outputs;
  const std::span<const Row> rows(rows_.data(), count);
  double* const cells = cells_.data();
  for (const Row row : rows) {
    double* const cell = cells + bins[row.row * step] * stride;
    add_two(cell + count_sum, TwoSums{1, row.h});
    cell[first_g_sum + row.output] += row.g;
  }
  Occupied occupied{};
  if (rows.size() >= most_bins / 2) occupied = occupied_in(cells, stride);
  for (const Row& row : rows.size() < most_bins / 2 ? rows : rows.first(0)) {
    const std::size_t bin = bins[row.row * step];
    occupied[bin / 64] |= 1ULL << bin % 64;
  }
  return occupied;
}

Split SplitFinder::best_split(const RowSums& leaf, std::size_t column) {
  const Occupied occupied = fill(leaf.count, column);
  const auto own_scan = rules_.outputs == 1 ? scan<1> : rules_.outputs == 2 ? scan<2> : scan<0>;
  Split split = own_scan(leaf, cells_.data(), occupied, rules_, x_.columns[column].is_bundle);
  split.column = column;
  return split;
}

Split SplitFinder::best_split_on(const RowSums& leaf, std::size_t feature) {
  const std::size_t column = x_.column_of[feature];
  const BinnedFeatures::Column& own = x_.columns[column];
  if (!own.is_bundle) return best_split(leaf, column);
  if (std::ranges::find(searched_bundles_, column) == searched_bundles_.end()) {
    searched_bundles_.push_back(column);
    member_splits_.resize(x_.column_of.size());
    std::fill_n(&member_splits_[own.feature], own.bins - 1, Split{});
    for_each_bin(fill(leaf.count, column), [&](std::size_t bin) {
      Occupied alone{};
      alone[bin / 64] = 1ULL << bin % 64;
      const bool varies = cells_[bin * (first_g_sum + rules_.outputs) + count_sum] < leaf.count;
      Split split = scan<0>(leaf, cells_.data(), alone, rules_, true);
      split.column = column;
      split.varies = varies;
      if (bin > 0) member_splits_[own.feature + bin - 1] = split;
    });
  }
  return member_splits_[feature];
}

FixedPoint fixed_point_for(std::size_t rows, Gradient largest) {
  const int bits = std::bit_width(rows);
  const auto unit = [](float most, int places) {
    if (!std::isfinite(most)) fail("the targets or the weights are too large to add up");
    return std::ldexp(1.0, (most > 0 ? std::ilogb(most) + 1 : 0) - places);
  };
  return {unit(largest.g, 62 - bits), unit(largest.h, std::min(64 - 2 * bits, 40)), bits};
}

RowSums sums_from(const BinSums& sums, const FixedPoint& fixed) {
  const std::uint64_t h = sums.h_and_count >> fixed.count_bits;
  return {static_cast<std::size_t>(sums.h_and_count - (h << fixed.count_bits)),
          h * fixed.h_unit,
          {sums.g * fixed.g_unit}};
}

std::vector<ColumnGroup> groups_of(const BinnedFeatures& x, std::span<const std::size_t> columns) {
  std::vector<ColumnGroup> groups((columns.size() + ColumnGroup::most - 1) / ColumnGroup::most);
  for (std::size_t i = 0; i < groups.size() * ColumnGroup::most; ++i) {
    ColumnGroup& group = groups[i / ColumnGroup::most];
    const std::size_t column = columns[std::min(i, columns.size() - 1)];
    group.size += i < columns.size() ? 1 : 0;
    group.bins = std::max(group.bins, x.columns[column].bins);
    group.columns[i % ColumnGroup::most] = column;
    group.is_bundle[i % ColumnGroup::most] = x.columns[column].is_bundle ? -1 : 0;
  }
  return groups;
}

Split best_split_in(const BinSums* histograms, const ColumnGroup& group, const FixedPoint& fixed,
                    const CutRules& rules, BinSums& sums) {
  const BestCuts cuts = kernels<TreeKernels>().best_cuts(histograms, group, fixed, rules);
  const double unsplit = unsplit_score(sums_from(sums = cuts.all, fixed), rules.l2);
  const std::size_t f = std::max_element(cuts.score, cuts.score + group.size) - cuts.score;
  if (cuts.score[f] <= unsplit * least_rise) return {};
  Split best{cuts.score[f] - unsplit, group.columns[f], cuts.bin[f], cuts.bin[f]};
  best.left = cuts.sums[f];
  best.right = {sums.g - best.left.g, sums.h_and_count - best.left.h_and_count};
  if (group.is_bundle[f] != 0) {
    std::swap(best.left, best.right);
  } else {
    while (histograms[++best.first_right * ColumnGroup::most + f].h_and_count == 0) continue;
  }
  return best;
}

}  // namespace neuma::nn
