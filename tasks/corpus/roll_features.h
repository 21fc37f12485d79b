#pragma once

#include <neuma/tasks/feature_kind.h>

namespace neuma::corpus {

/// `neuma features roll`: a row for each frame of the piano roll.
const FeatureKind& roll_features();

}  // namespace neuma::corpus
