#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>

namespace neuma::nn {

Graph wavenet_graph(const std::vector<WaveNetArray>& arrays) {
  Graph graph;
  const Graph::Value input = graph.input({any_length, 1});
  Graph::Value x = input, skip = input;  // Until there is a skip, it is the input.
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    const auto& [channels, dilations, width] = arrays[a];
    const bool is_last = a + 1 == arrays.size();
    check_size("the number of dilations", dilations.size());
    x = graph.add(Dense(channels), {x});
    for (const std::size_t& dilation : dilations) {
      const Graph::Value taps = graph.add(
          Conv1d(channels, width, {.dilation = dilation, .padding = Padding::causal}), {x});
      const Graph::Value sum = graph.add(Add(), {taps, graph.add(Dense(channels), {input})});
      const Graph::Value z = graph.add(Tanh(), {sum});
      skip = skip == input ? z : graph.add(Add(), {skip, z});
      if (!is_last || &dilation != &dilations.back())
        x = graph.add(Add(), {x, graph.add(Dense(channels), {z})});
    }
    skip = graph.add(Dense(is_last ? 1 : arrays[a + 1].channels), {skip});
  }
  return graph;
}

Graph lstm_graph(std::size_t units, std::size_t layers) {
  Layers row(layers, Lstm(units));
  row.emplace_back(Dense(1));
  return {{any_length, 1}, row};
}

}  // namespace neuma::nn
