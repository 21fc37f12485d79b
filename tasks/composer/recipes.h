// The ways to learn who composed a MIDI file.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::composer {

// The paper's models, on its 26 features.
const Recipe& svm_recipe();
const Recipe& forest_recipe();

}  // namespace neuma::composer
