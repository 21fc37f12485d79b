// Decides what each input of an ONNX graph becomes: a constant, or an input of a fixed shape.
#pragma once

#include <neuma/nn/exchange/onnx_import.h>
#include <neuma/nn/exchange/onnx_reader.h>

namespace neuma::nn::onnx {

struct FixedInput {
  std::string_view name;
  Type type;
  Ints shape;
  std::optional<Lazy> values;  // A constant's, or else those of the example.
  bool is_constant = false;
};

/// Those that have an initializer are left out, unless the options name them.
std::vector<FixedInput> fix_inputs(const StoredGraph& graph, const OnnxOptions& options,
                                   Budget& budget);

}  // namespace neuma::nn::onnx
