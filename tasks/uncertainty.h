// What goes with a score in a paper: the predictions behind it, its interval, and each fold's own.
#pragma once

#include <neuma/tasks/experiment.h>

namespace neuma {

/// The figure to judge by, which is the first: `accuracy`, `auc`, `rmse`, `nll`. Empty if none.
std::string headline_figure(const train::Evaluation& evaluation);

/// The recipe's figures for a part of what was tested. It is asked for no exhibits of all the data.
Json figures_of_part(const Recipe& recipe, const train::Dataset& part, const nn::Tensor& scores,
                     const Run& run);

/// What the table of predictions calls a source's fold and its group. Where these are empty, the
/// fold is "test", and a group goes by the name of its first file.
struct SourceNames {
  LazyVector<std::string> folds, groups;
};

/// Gives an outcome its `predictions`, if the recipe judges files or rows. Gives its evaluation the
/// figure `interval`, and text on that and on any `folds`.
void add_uncertainty(Outcome& outcome, const Recipe& recipe, const Run& run,
                     const SourceNames& names = {});

}  // namespace neuma
