// Networks as ONNX files, for other runtimes.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

/// The bytes of an ONNX file, opset 17, with the scaler as its first step and `info` as metadata.
/// Its inputs are "input" or "input0", "input1"..., its output "output", and all have a batch
/// dimension in front. A layer of the user's own must be an `OnnxLayer`.
std::string to_onnx(const Model& model);

class OnnxGraph;
/// Adds the scaler and the layers to a larger graph, and returns the name of their output.
std::string add_network(OnnxGraph& op, const Model& model, std::vector<std::string> inputs);

}  // namespace neuma::nn
