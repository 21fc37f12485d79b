// Learns to write piano music in bars from typed pieces.
#pragma once

#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma::bars {

const Recipe& recipe();
const FeatureKind& event_features();

}  // namespace neuma::bars
