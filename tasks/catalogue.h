// All recipes, kinds of feature and shipped models, by name.
#pragma once

#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma {

const std::vector<const Recipe*>& all_recipes();
const std::vector<const FeatureKind*>& all_feature_kinds();

const Recipe& recipe_named(std::string_view name);
/// The recipe that trained a model, and so knows how to read files for it.
const Recipe& recipe_of(const nn::ModelFile& model);

}  // namespace neuma
