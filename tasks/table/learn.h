// The learners of the recipe `table`, as its settings choose them.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/tasks/table/encoding.h>

namespace neuma::table {

inline constexpr std::size_t most_labels = 4096;

std::vector<Setting> learner_settings();
/// Throws if a setting belongs to another learner than the chosen one.
void check_learner_settings(const Settings& settings);
/// The outputs that the setting "layers" gives samples of this shape; 0 without it.
std::size_t outputs_of_layers(const nn::Shape& shape, const Settings& settings);

/// It takes samples that `encoding` has been applied to. Its scores are class probabilities, or the
/// targets in their own units.
std::shared_ptr<const nn::Predictor> learn(const train::Dataset& data, const Encoding& encoding,
                                           const Run& run);

}  // namespace neuma::table
