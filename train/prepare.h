// What is measured or made from the training part before a model sees it.
#pragma once

#include <neuma/nn/scaler.h>
#include <neuma/train/dataset.h>
#include <neuma/train/monitor.h>

namespace neuma::train {

/// Each channel's mean and standard deviation over all samples and steps, in any unit. A channel
/// that never varies is only shifted.
nn::Scaler fit_scaler(const Dataset& data);

/// The samples as a classic learner takes them: [samples, values], after `scaler`.
nn::Tensor scaled_inputs(const Dataset& data, const nn::Scaler& scaler);

/// samples / (classes x the class's samples): weights under which all classes count alike.
std::vector<float> balanced_weights(const Dataset& data);

/// Fills each class up to the largest with augmented samples x + u (n - x), where u is uniform in
/// [0, 1) and n is one of x's nearest `neighbours` in its class, by distance after `scaler`.
/// Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic Minority Over-sampling Technique".
Dataset smote(const Dataset& data, const nn::Scaler& scaler, std::uint64_t seed,
              Monitor& monitor = Monitor::silent(), std::size_t neighbours = 5);

}  // namespace neuma::train
