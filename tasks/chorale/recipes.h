// Training four-voice models: `deepbach` as published, and `chorale`.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::chorale {

const Recipe& best_recipe();
const Recipe& deepbach_recipe();

}  // namespace neuma::chorale
