// Post-training quantization of activations as well as weights. Jacob and others, "Quantization and
// Training of Neural Networks for Efficient Integer-Arithmetic-Only Inference".
//
//     Calibration calibration(model);
//     for (const Tensor& x : samples) calibration.add(x);
//     const Model small = with_int8_activations(calibration);
#pragma once

#include <neuma/nn/program.h>

namespace neuma::nn {

/// The range of each of a model's values, over samples like those that it will meet. The model must
/// outlive it.
class Calibration {
 public:
  /// It includes zero.
  struct Range {
    float lowest = 0, highest = 0;
  };

  explicit Calibration(const Model& model);

  /// A batch of samples that fill their steps, for each input.
  void add(std::span<const Input> inputs);
  void add(const Input& x) { add({&x, 1}); }

  std::size_t samples() const { return ranges_[0].size(); }
  /// That of all samples, but at most twice what 999 in 1,000 need: a few outliers must not cost
  /// the others more than a bit.
  Range range(Graph::Value v) const;
  /// The model's graph, with no rewrite.
  const Draft& draft() const { return program_.draft(); }

 private:
  Program program_;
  std::vector<std::vector<Range>> ranges_;  // Of each value in each sample.
};

/// A copy in which dense layers, plain and depthwise convolutions, and the pools, sums, batch norms
/// and ReLUs after them pass on bytes, with a scale and a zero point for each value. Other layers
/// stay in floats between them. All matrices have 8 bits, as after `Model::with_int8`.
Model with_int8_activations(const Calibration& calibration);
bool has_int8_activations(const Graph& graph);

}  // namespace neuma::nn
