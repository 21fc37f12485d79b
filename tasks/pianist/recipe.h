// Learns to play the piano from recorded performances.
#pragma once

#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma::pianist {

const Recipe& recipe();
const FeatureKind& event_features();
/// What both make of a performance. Throws if it has no pitched notes.
std::vector<float> event_numbers(const Input& input);

}  // namespace neuma::pianist
