// A model that is put together layer by layer, from weights that are already known.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

struct Assembly {
  Graph graph;
  Arrays arrays;

  /// `weights` has the layer's arrays in its own order, in PyTorch's layouts.
  Graph::Value add(AnyLayer layer, std::vector<Graph::Value> inputs,
                   const std::vector<std::vector<float>>& weights = {});
  /// gain x + offset, with an offset for each channel or one for all.
  Graph::Value rescale(Graph::Value x, float gain, std::vector<float> offsets);
  std::size_t channels(Graph::Value x) const { return graph.shape(x).back(); }
};

/// A node's arrays, as `Assembly::add` takes them.
std::vector<std::vector<float>> weights_of(const Model& model, const Graph::Node& node);

/// Adds to `y` what a dense layer or a convolution makes of the constant input `x`, without its
/// bias. The weights are [outputs, inputs of a group, taps].
void add_response(std::span<float> y, std::span<const float> weights, std::span<const float> x,
                  std::size_t groups = 1);

}  // namespace neuma::nn
