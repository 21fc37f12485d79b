// The training loop.
#pragma once

#include <neuma/base/error.h>
#include <neuma/nn/compute_precision.h>
#include <neuma/nn/optimizer.h>
#include <neuma/train/feed.h>
#include <neuma/train/monitor.h>
#include <neuma/train/schedule.h>

namespace neuma::train {

struct FitOptions {
  nn::AnyLoss loss;
  nn::Optimizer optimizer;
  std::size_t epochs = 20;
  std::size_t batch = 32;
  std::uint64_t seed = 1;  // For the order of samples, crops, dropout and SMOTE.
  double clip = 0;         // If above zero, the largest norm of the gradient.
  Schedule schedule;
  /// If above zero, training stops after so many epochs without a lower validation loss, and the
  /// best epoch's weights come back.
  std::size_t patience = 0;

  // These apply to a `Dataset`.
  /// Gives the model a scaler, measured on the training samples, unless it has one or takes
  /// symbols.
  bool standardize = true;
  bool smote = false;
  std::vector<float> class_weights;
  std::size_t crop = 0;  // Trains on random stretches of so many steps.
  /// If above zero, long sequences train in chunks of so many steps, one after another, each from
  /// the state that the last one left.
  std::size_t chunk = 0;
  /// Scored after each epoch. If early stopping or a plateau schedule needs one and there is none,
  /// `validation_share` of the training data is set aside.
  const Dataset* validation = nullptr;
  double validation_share = 0.15;

  Monitor* monitor = &Monitor::silent();
  /// Of the training steps; validation is in floats. `bf16` is noted in the model's `info`.
  nn::ComputePrecision precision = nn::ComputePrecision::f32;
};

/// Thrown when the monitor asks for a stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// Trains on all threads. The model's `info` gains the labels, feature settings, seed and data
/// hash.
History fit(nn::Model& model, const Dataset& data, const FitOptions& options);
/// The same for batches of the caller's making. `validation` may be null.
History fit(nn::Model& model, Feed& training, Feed* validation, const FitOptions& options);

/// The mean loss over a feed's epoch 0, as in inference.
nn::MeanLoss mean_loss(const nn::Model& model, Feed& feed, const nn::AnyLoss& loss);

/// Notes in a model's `info` what is needed to use it on new data, and to train it again.
void record_data(Json& info, const Dataset& data, std::uint64_t seed);

}  // namespace neuma::train
