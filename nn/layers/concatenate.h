#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Its inputs' channels, side by side. Sequences must have equal lengths.
class Concatenate : public Operation {
 public:
  std::string_view kind() const override { return "concatenate"; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass);
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
