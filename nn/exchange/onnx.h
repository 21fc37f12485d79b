// Networks as ONNX files, for other runtimes.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

/// The bytes of an ONNX file, opset 17, with the scaler as its first step and `info` as metadata.
/// Its inputs are "input" or "input0", "input1"..., its output "output", and all have a batch
/// dimension in front. A layer of the user's own is an error.
std::string to_onnx(const Model& model);

}  // namespace neuma::nn
