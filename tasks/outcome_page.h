// The report of `train` and `eval`.
#pragma once

#include <neuma/tasks/experiment.h>
#include <neuma/train/report/page.h>

namespace neuma {

/// What to say in place of a score, where nothing was held out.
std::string without_score(const Outcome& outcome);

/// The scores, the worst mistakes and the data, as far as `outcome` has them; with the learning
/// curves and the effect of SMOTE, as a `Monitor` heard of them.
void add_outcome(train::Page& page, const Outcome& outcome,
                 std::span<const train::History> histories = {},
                 const std::optional<train::Oversampling>& smote = {});
/// The files that had too little evidence, and the tested ones that the outcome's model finds
/// unlike its training data. Nothing, if there are none.
void add_unfamiliar(train::Page& page, const Recipe& recipe, const Outcome& outcome);

}  // namespace neuma
