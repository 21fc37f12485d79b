#include <neuma/base/isa.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

double unsplit_score(const RowSums& leaf, double l2) {
  double squares = 0;
  for (const double g : leaf.g) squares += g * g;
  return squares / (leaf.h + l2);
}

/// Moves the bins to the left side one by one, and scores the split before each.
[[gnu::flatten]] Split scan(const RowSums& leaf, const double* cells, const Occupied& occupied,
                            const TreeRules& rules) {
  const std::size_t outputs = rules.outputs;
  const double* all_g = leaf.g.data();
  const auto all_rows = static_cast<double>(leaf.rows.size());
  const auto least_rows = static_cast<double>(rules.least_leaf_rows);
  const double unsplit = unsplit_score(leaf, rules.l2);

  Split best;
  double best_score = unsplit * least_rise;
  double count = 0, h = 0, left_g[most_classes];
  std::fill_n(left_g, outputs, 0);
  std::size_t previous = 0;
  for_each_bin(occupied, [&](std::size_t bin) {
    const double* cell = cells + bin * (first_g_sum + outputs);
    double left_squares = 0, right_squares = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      left_squares += left_g[k] * left_g[k];
      right_squares += (all_g[k] - left_g[k]) * (all_g[k] - left_g[k]);
      left_g[k] += cell[first_g_sum + k];
    }
    // The score is a fraction, and is compared without dividing.
    const double left_h = h + rules.l2, right_h = leaf.h - h + rules.l2;
    const double numerator = left_squares * right_h + right_squares * left_h;
    if (numerator > best_score * (left_h * right_h) &&
        std::min(count, all_rows - count) >= least_rows &&
        std::min(h, leaf.h - h) >= rules.least_leaf_weight) {
      best_score = numerator / (left_h * right_h);
      best = {.gain = best_score - unsplit, .last_left = previous, .first_right = bin};
    }
    count += cell[count_sum];
    h += cell[h_sum];
    previous = bin;
  });
  best.varies = cells[previous * (first_g_sum + outputs) + count_sum] < count;
  return best;
}

}  // namespace

RowSums::RowSums(std::span<const TreeRow> some_rows, std::size_t outputs)
    : rows(some_rows), g(outputs) {
  double weight = 0, only_g = 0;  // A sum in memory would make each row wait for the one before.
  for (const TreeRow& row : rows) {
    weight += row.h;
    if (outputs == 1) only_g += row.g;
    if (outputs > 1) g[row.output] += row.g;
  }
  h = weight;
  g[0] += only_g;
}

SplitFinder::SplitFinder(const BinnedFeatures& x, const TreeRules& rules)
    : x_(x), rules_(rules), cells_(most_bins * (first_g_sum + rules.outputs)) {}

Split SplitFinder::best_split(const RowSums& leaf, std::size_t feature) {
  const std::uint8_t* column = x_.column(feature);
  const std::size_t stride = first_g_sum + rules_.outputs;
  const bool small = leaf.rows.size() < most_bins;
  double* const cells = cells_.data();
  Occupied occupied{};
  for (const TreeRow row : leaf.rows) {
    const std::size_t bin = column[row.row];
    add_two(cells + bin * stride + count_sum, TwoSums{1, row.h});
    cells[bin * stride + first_g_sum + row.output] += row.g;
    if (small) occupied[bin / 64] |= 1ULL << bin % 64;
  }
  Split split = scan(leaf, cells, small ? occupied : occupied_in(cells, stride), rules_);
  split.feature = feature;
  if (!small) std::fill(cells_.begin(), cells_.end(), 0);
  for (std::size_t i = 0; small && i < leaf.rows.size(); ++i) {
    double* cell = cells + column[leaf.rows[i].row] * stride;
    cell[count_sum] = cell[h_sum] = cell[first_g_sum + leaf.rows[i].output] = 0;
  }
  return split;
}

FeatureQuartet::FeatureQuartet(const BinnedFeatures& x, std::span<const std::size_t> features)
    : loops_(&kernels<TreeKernels>()) {
  for (std::size_t f = 0; f < size; ++f) {
    features_[f] = features[std::min(f, features.size() - 1)];
    columns_[f] = x.column(features_[f]);
    bins_ = std::max(bins_, x.bins[features_[f]].size());
  }
}

void FeatureQuartet::fill(BinSums* histograms, std::span<const TreeRow> rows) const {
  std::memset(histograms, 0, size * bins_ * sizeof(BinSums));
  loops_->add_rows(histograms, columns_, rows.data(), rows.size());
}

void FeatureQuartet::subtract(BinSums* histograms, const BinSums* part) const {
  loops_->subtract(histograms, part, size * bins_);
}

Split FeatureQuartet::best_split(const RowSums& leaf, const BinSums* histograms,
                                 const TreeRules& rules) const {
  const double unsplit = unsplit_score(leaf, rules.l2);
  const BinSums all{.count = static_cast<double>(leaf.rows.size()), .g = leaf.g[0], .h = leaf.h};
  const BestCuts cuts = loops_->best_cuts(
      histograms, bins_,
      {all, static_cast<double>(rules.least_leaf_rows), rules.least_leaf_weight, rules.l2});
  Split best;
  for (std::size_t f = 0; f < size; ++f) {
    const double gain = cuts.score[f] - unsplit;
    if (cuts.score[f] <= unsplit * least_rise || gain <= best.gain) continue;
    const auto bin = static_cast<std::size_t>(cuts.first_right[f]);
    best = {gain, features_[f], bin - 1, bin};
    while (histograms[best.last_left * size + f].count == 0) --best.last_left;
  }
  return best;
}

}  // namespace neuma::nn
