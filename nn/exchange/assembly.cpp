#include <neuma/nn/exchange/assembly.h>
#include <neuma/nn/layers/convolution.h>

namespace neuma::nn {

Graph::Value Assembly::add(AnyLayer layer, std::vector<Graph::Value> inputs,
                           const std::vector<std::vector<float>>& weights) {
  const Graph::Value value = graph.add(std::move(layer), std::move(inputs));
  for (std::size_t p = 0; p < weights.size(); ++p) {
    const Parameter& parameter = graph.parameters()[graph.nodes().back().first_parameter + p];
    arrays.add(parameter.name, Tensor(parameter.shape, weights[p]));
  }
  return value;
}

Graph::Value Assembly::rescale(Graph::Value x, float gain, std::vector<float> offsets) {
  const std::size_t count = channels(x);
  offsets.resize(count, offsets[0]);
  return add(Conv1d(count, 1, {.groups = count}), {x}, {std::vector(count, gain), offsets});
}

std::vector<std::vector<float>> weights_of(const Model& model, const Graph::Node& node) {
  const Graph& graph = model.graph();
  std::vector<std::vector<float>> all;
  for (std::size_t p = node.first_parameter; all.size() < node.parameter_count; ++p) {
    const Tensor values = graph.parameters()[p].fetch(model.weights().data() + graph.offset(p));
    all.emplace_back(values.begin(), values.end());
  }
  return all;
}

void add_response(std::span<float> y, std::span<const float> weights, std::span<const float> x,
                  std::size_t groups) {
  const std::size_t depth = weights.size() / y.size(), inputs = x.size() / groups;
  for (std::size_t o = 0; o < y.size(); ++o) {
    const float* const seen = x.data() + o / (y.size() / groups) * inputs;
    double sum = y[o];
    for (std::size_t k = 0; k < depth; ++k)
      sum += double{weights[o * depth + k]} * seen[k / (depth / inputs)];
    y[o] = static_cast<float>(sum);
  }
}

}  // namespace neuma::nn
