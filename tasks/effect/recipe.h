#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::effect {

/// Captures an amplifier or a pedal from a recording before and after it.
const Recipe& recipe();

/// Lets that recipe score a network from samples to samples that was made elsewhere, as those of
/// .nam files are. Any other model stays as it is.
void adopt_capture(nn::ModelFile& model);

}  // namespace neuma::effect
