// A sound before and after an effect, as a data set.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/tasks/recipe.h>

namespace neuma::effect {

/// The data's sources are so many stretches of equal length, in order. A sample's y is its stretch
/// of the processed sound. Its x is that of the clean sound, after a quarter second of what came
/// before, to warm a network up. The features have the "sample_rate" and the "delay".
inline constexpr std::size_t stretches = 40;

/// Reads both files, and aligns them: by the `delay` setting, by how they relate or, for a model
/// that is to be scored, by what that model makes of the clean one.
train::Dataset load_pair(const DataRequest& request, const Run& run);

const nn::Model& network_of(const nn::ModelFile& model);
int rate_of(const train::Dataset& data);
/// What the network makes of a sample: as many values as its y.
std::vector<float> play(const nn::Model& network, const train::Sample& sample);
double energy_of(std::span<const float> samples);

}  // namespace neuma::effect
