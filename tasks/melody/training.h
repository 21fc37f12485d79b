// Trains a melody finder and scores it.
#pragma once

#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/melody/songs.h>

namespace neuma::melody {

using Examples = std::span<const Example* const>;

/// Shlien's discriminant. He thinned out the other channels to balance the classes; equal priors
/// do the same and waste no data.
Finder fit_lda(Examples examples);
Finder fit_trees(Examples examples, std::size_t rounds, std::uint64_t seed);

/// Counts of right and wrong answers, which can be pooled over folds.
class Results {
 public:
  void add(const Finder& finder, Examples examples);

  /// The share of files whose answer is right: a labelled part, or none where none is labelled.
  double top1() const;
  /// `top1`; the rates of the one answer for each file; and the accuracy, precision and recall of
  /// calling every channel with a score over 1/2 a melody.
  Json summary() const;
  std::string text() const;

 private:
  std::size_t files_ = 0, right_ = 0, with_melody_ = 0, missed_ = 0, false_picks_ = 0;
  std::size_t backings_ = 0, backings_known_ = 0;
  std::size_t channels_[2][2] = {};  // [is a melody][called one]
};

/// The discriminant's constant and its six coefficients, by name.
Json coefficients_of(const Finder& lda);
/// For each program, how many parts are melodies and how many are not, with the medians of their
/// pavg, rpat, zeros, steps and jumps. One object a row.
Json medians_by_program(Examples examples);
/// Both, as text; the medians only for the `programs` that have the most melodies.
std::string describe_lda(const Finder& lda, Examples examples, std::size_t programs);

}  // namespace neuma::melody
