// y = weight (x - mean) / sqrt(variance + epsilon) + bias, with a weight and a bias per channel.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// In training, the mean and variance are each channel's over all the other axes; in
/// inference, running averages of those, which move by `momentum` at each step. Ioffe and Szegedy,
/// "Batch Normalization".
class BatchNorm : public Operation {
 public:
  struct Settings {
    float epsilon, momentum;
  } settings;

  explicit BatchNorm(double epsilon = 1e-5, double momentum = 0.1)
      : settings{static_cast<float>(epsilon), static_cast<float>(momentum)} {}

  std::string_view kind() const override { return "batchnorm"; }
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool works_in_place(bool training) const override { return !training; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// The mean and variance are those of one step's channels. Ba, Kiros and Hinton, "Layer
/// Normalization".
class LayerNorm : public Operation {
 public:
  struct Settings {
    float epsilon;
  } settings;

  explicit LayerNorm(double epsilon = 1e-5) : settings{static_cast<float>(epsilon)} {}

  std::string_view kind() const override { return "layernorm"; }
  void fields(Fields& fields) override { fields.real("epsilon", settings.epsilon); }
  Needs needs(const Pass& pass) const override;
  bool works_in_place(bool training) const override { return !training; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
