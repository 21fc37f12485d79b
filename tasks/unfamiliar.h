#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma {

/// For each source with samples in `data`, the "unfamiliar" that `predict` would give it: true,
/// false, or null where the model cannot tell. A source's samples must be neighbours.
std::vector<Json> unfamiliar_sources(const Recipe& recipe, const nn::ModelFile& model,
                                     const train::Dataset& data);

}  // namespace neuma
