#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::beats {

/// `beats`: learns from MIDI files, which it renders, and from recordings with or without .beats.
const Recipe& recipe();

}  // namespace neuma::beats
