// Graphs as JSON, for model files, and layers as text, for people.
#pragma once

#include <neuma/base/json.h>
#include <neuma/nn/graph.h>

namespace neuma::nn {

// `custom` has one specimen of each of the user's own kinds of layer.

Json describe(const Graph& graph);
Graph graph_from(const Json& description, const Layers& custom = {});

/// Reads "dense 64, relu, dropout 0.2, lstm 32 last, conv 16 3 causal dilation=2". After a layer's
/// kind, numbers fill its numeric settings in order, a word picks an option, and `name=value` sets
/// any setting. "add(A | B)" joins two rows of layers; "residual(A)" is "add(A |)", and "gate(A)"
/// is "multiply(A |)". An error points at the word.
Layers parse_layers(std::string_view text, const Layers& custom = {});

}  // namespace neuma::nn
