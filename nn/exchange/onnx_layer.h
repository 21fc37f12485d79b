#pragma once

#include <neuma/nn/tensor.h>

namespace neuma::nn {

class OnnxGraph;

/// A second base class for a layer that is not built in, so that `to_onnx` can write it.
class OnnxLayer {
 public:
  /// Names of values in the ONNX graph, which have a batch axis in front; and their shapes without.
  struct Operands {
    std::span<const std::string> inputs;
    std::span<const Shape> shapes;
    std::span<const std::string> weights;
  };

  /// Adds its operators to `op` (see onnx_graph.h), and returns the name of its output.
  virtual std::string to_onnx(OnnxGraph& op, const Operands& operands) const = 0;

 protected:
  ~OnnxLayer() = default;
};

}  // namespace neuma::nn
