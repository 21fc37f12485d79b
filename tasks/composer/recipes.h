// The ways to learn who composed a MIDI file.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::composer {

/// Patterns of pitch, and a linear model.
const Recipe& best_recipe();

// The paper's models, on its 26 features.
const Recipe& svm_recipe();
const Recipe& lstm_recipe();
const Recipe& cnn_recipe();
const Recipe& forest_recipe();

/// The samples that a recipe takes from a folder with a sub-folder for each composer. Copies of a
/// piece are grouped.
inline train::Dataset load(const Recipe& recipe, const std::string& folder,
                           train::Monitor& monitor = train::Monitor::silent()) {
  return recipe.load({folder}, {settings_for(recipe), &monitor});
}

}  // namespace neuma::composer
