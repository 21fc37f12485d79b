// What a network of sounds learns to give: the one place that chooses its targets, its last layer
// and its loss.
#pragma once

#include <neuma/nn/loss.h>
#include <neuma/nn/scaler.h>
#include <neuma/train/dataset.h>

namespace neuma::sound {

struct Objective {
  std::size_t outputs;
  nn::Layers ending;  // After the last dense layer.
  nn::AnyLoss loss;
  std::vector<float> targets;  // [samples, outputs]. Mixup blends two rows.
  nn::Scaler units;            // What numbers were standardised by; empty for classes and tags.
};

Objective objective_for(const train::Dataset& data);

}  // namespace neuma::sound
