// Splits keep each group of sources on one side, and give each class its share of both sides as
// nearly as the groups allow. Augmented samples are trained on, and never held out.
#pragma once

#include <neuma/train/dataset.h>

namespace neuma::train {

/// For each source, the number of the fold that holds it out, or `always_trained`.
using Folds = std::vector<int>;
inline constexpr int always_trained = -1;

/// One fold, 0, with about `share` of the samples. No class loses its last group, so a class with a
/// single group is not held out.
Folds hold_out(const Dataset& data, double share, std::uint64_t seed);
/// `count` folds for cross-validation. Each class needs at least two groups.
Folds make_folds(const Dataset& data, std::size_t count, std::uint64_t seed);

/// For classes that are all too small to spare a fifth of their groups: as many folds as the
/// smallest has groups. Zero for any other data, and if a class has only one group.
std::size_t folds_for_scarce_data(const Dataset& data);

struct Split {
  Dataset training, test;
};

Split split_at(const Dataset& data, const Folds& folds, int fold);
/// The test parts of the first `count` folds, end to end.
Dataset held_out_in_turn(const Dataset& data, const Folds& folds, int count);

/// Divides each source in time: its last fifth is tested, and the sample before that is left out.
/// Both parts are empty unless every source has three samples that follow one another.
Split split_in_time(const Dataset& data);

struct SplitOptions {
  double test = 0.2;
  std::uint64_t seed = 1;
};

Split split(const Dataset& data, const SplitOptions& options = {});

}  // namespace neuma::train
