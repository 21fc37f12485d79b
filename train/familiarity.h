// Out-of-distribution detection: whether a sample is like any that a model was trained on. A
// classifier gives every input a label, and for one unlike all its classes that means nothing.
//
// A sample's strangeness is its mean distance, after the model's scaler, to the nearest three of
// some training samples that are kept as landmarks. The limit is the strangeness that most of the
// training samples stay within, each measured without the landmarks of its own file or group.
#pragma once

#include <neuma/nn/classic/points.h>
#include <neuma/nn/model_file.h>
#include <neuma/train/dataset.h>

namespace neuma::train {

/// Stores landmarks and the limit in a model, whose first part gives the scaler.
void learn_familiarity(nn::ModelFile& model, const Dataset& training, std::uint64_t seed,
                       double familiar_share = 0.98);

/// Judges a model's samples one by one. After construction nothing allocates.
class Familiarity {
 public:
  static bool is_in(const nn::ModelFile& model);
  /// A sample has `size` values.
  Familiarity(const nn::ModelFile& model, std::size_t size);

  /// Whether the sample is over the limit.
  bool is_strange(std::span<const float> x);

 private:
  nn::Scaler scaler_;
  nn::Points landmarks_;
  float limit_;
  Floats scaled_, squares_;
};

}  // namespace neuma::train
