#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::sound {

/// A network on windows of log-mel frames, for clips of any length.
const Recipe& recipe();

}  // namespace neuma::sound
