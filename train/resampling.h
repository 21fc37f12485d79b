// How sure a score is. Files of one artist or piece succeed and fail together, so groups are the
// units of chance, and not files.
#pragma once

#include <neuma/train/predictions.h>

namespace neuma::train {

/// A figure, and each group's influence on it: the derivative by the group's weight. With w[g]
/// copies of group g, the figure is
///
///     value + sum(w[g] influence[g]) * sum(size[g]) / sum(w[g] size[g]).
///
/// That is exact for a mean, such as the accuracy, and the first-order term for any other figure.
/// So the cases are read once, however often the groups are resampled.
struct Estimate {
  std::string figure;
  double value = 0;
  std::vector<double> influence;
};

struct Estimates {
  std::vector<Estimate> figures;  // The headline figure first.
  std::size_t groups = 0;
  /// The cases in each group. Past 1,000 groups, these are 1,000 random bundles of them.
  std::vector<double> sizes;
};

/// `accuracy` and `macro_f1` of classes, `auc` and `macro_f1` of tags, or `rmse`, `mae` and `r2`,
/// as `evaluate` has them. None for tags that all cases have or lack.
Estimates estimates_of(const Predictions& predictions);

/// As for an error or a loss.
bool is_better_lower(std::string_view figure);

struct Interval {
  double low, high;
};

/// With fewer groups, even the range from the worst to the best is no 95% interval.
inline constexpr std::size_t least_groups_to_resample = 5;

/// The 95% interval of a cluster bootstrap, by percentiles that are expanded for few groups, as
/// Student's t is beside the normal distribution.
Interval bootstrap_interval(const Estimate& estimate, std::span<const double> sizes,
                            std::size_t resamples = 2000);
/// The same, kept to the values that its figure can take. A share with under ten hits or misses
/// leaves too little to resample, and gets at least `wilson_interval`.
Interval interval_of(const Estimate& estimate, std::span<const double> sizes);

/// The 95% interval of Wilson, "Probable inference, the law of succession, and statistical
/// inference", for a share `p` of `n` cases.
Interval wilson_interval(double p, double n);

/// A paired permutation test, for the estimate of a difference between two models. If they are of
/// equal merit, each group's share of it could as well have had the other sign. The result is the
/// two-sided mid-p-value: how often such a change of signs gives a larger difference, with ties
/// counted half. All changes are tried, if they are no more than `resamples`.
double sign_flip_test(const Estimate& difference, std::span<const double> sizes,
                      std::size_t resamples);

}  // namespace neuma::train
