// Layers that join values. Joined sequences must have equal lengths.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// The sum of its inputs, as in a residual connection.
class Add : public Layer {
 public:
  std::string_view kind() const override { return "add"; }
  bool works_in_place(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// Its inputs' channels, side by side.
class Concatenate : public Layer {
 public:
  std::string_view kind() const override { return "concatenate"; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// The steps of a sequence of fixed length, side by side: [time, channels] to [time x channels].
class Flatten : public Layer {
 public:
  std::string_view kind() const override { return "flatten"; }
  bool is_causal() const override { return false; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

}  // namespace neuma::nn
