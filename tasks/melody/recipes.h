// The melody finders and their features, as the commands see them.
#pragma once

#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma::melody {

const Recipe& lda_recipe();
const Recipe& best_recipe();
const FeatureKind& channel_features();

}  // namespace neuma::melody
