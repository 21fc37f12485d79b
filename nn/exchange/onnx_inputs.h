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
  bool is_guessed = false;  // Whether only the graph can show that its batch is not its time.
};

/// Those that have an initializer are left out, unless the options name them. `time_first` is the
/// guess for a first input such as [?, ?, 1].
std::vector<FixedInput> fix_inputs(const StoredGraph& graph, const OnnxOptions& options,
                                   Budget& budget, bool time_first);
/// Which sizes the options leave free, and how to fix them. Empty if none.
std::string advice_on_sizes(const StoredGraph& graph, const OnnxOptions& options);
/// "[batch, 1, ?]"
std::string declared_shape(const Declaration& d);

}  // namespace neuma::nn::onnx
