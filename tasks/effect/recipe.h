#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::effect {

/// Captures an amplifier or a pedal from a recording before and after it.
const Recipe& recipe();

}  // namespace neuma::effect
