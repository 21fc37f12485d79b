// The part of a training's report that shows its data.
#pragma once

#include <neuma/tasks/experiment.h>
#include <neuma/train/report/page.h>

namespace neuma {

/// The samples of each label, before and after SMOTE too, and the spread of the features.
void add_data(train::Page& page, const Outcome& outcome,
              const std::optional<train::Oversampling>& smote);

}  // namespace neuma
