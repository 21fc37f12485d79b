// For onnx_runtime.py: runs a network on the arrays of a file, whatever the number of its inputs.
//
//     network_outputs MODEL PART INPUTS OUTPUT
//     network_outputs MODEL GRAPH
//
// The second saves MODEL with random weights and a scaler. GRAPH is JSON, or layers for six
// channels.
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/nn/description.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tests/support/layer_cases.h>

#include <algorithm>

using namespace neuma;

namespace {

nn::Graph graph_of(std::string_view text) {
  if (text[0] == '{') return nn::graph_from(Json::parse(text));
  const bool fixed = std::ranges::count(test::fixed_layers, text) > 0;
  return {{fixed ? 9 : nn::any_length, 6}, nn::parse_layers(text)};
}

nn::Model random_network(const nn::Graph& graph) {
  Random random(1);
  nn::Arrays weights;
  for (const nn::Parameter& parameter : graph.parameters()) {
    nn::Tensor values(parameter.shape);
    const double most = parameter.spread > 0 ? std::min(2.0 * parameter.spread, 0.6) : 0.6;
    for (float& value : values)
      value =
          static_cast<float>(random.uniform(parameter.name.ends_with("var") ? 0.2 : -most, most));
    weights.add(parameter.name, values);
  }
  nn::Model network(graph, weights);
  const bool takes_symbols = graph.nodes()[0].layer->takes_symbols();
  for (std::size_t c = 0; c < graph.shape(0).back() && !takes_symbols; ++c) {
    network.scaler.mean.push_back(static_cast<float>(random.uniform(-1, 1)));
    network.scaler.deviation.push_back(static_cast<float>(random.uniform(0.5, 2)));
  }
  return network;
}

}  // namespace

int main(int count, char** words) {
  if (count == 3) random_network(graph_of(words[2])).save(words[1]);
  if (count != 5) return count == 3 ? 0 : 2;
  const nn::Model network = embed::network_of(nn::ModelFile::load(words[1]), words[2]);
  const nn::Arrays arrays = nn::Safetensors::parse(read_file(words[3], 1 << 30)).arrays;
  std::vector<nn::Tensor> tensors;
  for (std::size_t n = 0; n < arrays.all().size(); ++n)
    tensors.push_back(arrays.floats(cat(n), arrays.find(cat(n))->shape));
  const std::vector<nn::Input> inputs(tensors.begin(), tensors.end());
  nn::Session session(network, inputs[0].batch, inputs[0].time);
  const nn::Values& y = session.run(inputs);
  write_file(words[4], {reinterpret_cast<const char*>(y.data), y.size() * sizeof(float)});
}
