// Regression on standardised targets, by a network that then answers in the targets' own units.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/train/dataset.h>

namespace neuma::train {

/// Gives the targets a mean of 0 and a deviation of 1, and puts them in `kept`. The scaler says by
/// how much.
nn::Scaler standardise_targets(Dataset& data, std::vector<float>& kept);
/// Undoes that within the last dense layer: d (W x + b) + m = (d W) x + (d b + m).
nn::Model in_target_units(const nn::Model& model, const nn::Scaler& targets);

}  // namespace neuma::train
