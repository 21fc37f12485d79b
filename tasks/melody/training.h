// Trains a melody finder and scores it, on the data sets of songs.h.
#pragma once

#include <neuma/tasks/melody/songs.h>

namespace neuma::melody {

/// Shlien's discriminant. He thinned out the other channels to balance the classes; equal priors
/// do the same and waste no data.
Finder fit_lda(const train::Dataset& data);
Finder fit_trees(const train::Dataset& data, std::size_t rounds, std::uint64_t seed);

/// For each part: the probability that it is accompaniment; that it is a melody; and 1 if it is the
/// finder's choice for its piece.
nn::Tensor score_parts(const Finder& finder, const train::Dataset& data);
/// `top1` is the share of files whose answer is right: a labelled part, or none where none is
/// labelled. Accuracy, precision and recall judge each part alone, as a melody from 1/2 up.
train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores);

/// Figures as JSON, and as a table to read.
struct Exhibit {
  Json json;
  std::string text;
};

/// The discriminant's constant and its six coefficients.
Exhibit coefficients_of(const Finder& lda);
/// The medians of the melodies and of the other parts of each program. The text has the ten
/// programs with the most melodies.
Exhibit medians_by_program(const train::Dataset& data);

}  // namespace neuma::melody
