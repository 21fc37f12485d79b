#include <neuma/nn/layers.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

Draft::Draft(const Model& source, std::size_t count, const Purpose& use)
    : model(&source), purpose(use), inputs(source.graph().input_count()) {
  const Graph& graph = source.graph();
  for (Graph::Value v = 0; v < inputs + count; ++v) shapes.push_back(graph.shape(v));
  for (std::size_t n = 0; n < count; ++n) {
    const bool built_in = visit_built_in(graph.nodes()[n].layer, [](const Layer&) {});
    Node& node = nodes.emplace_back(Node{graph.nodes()[n], n, built_in});
    for (std::size_t p = 0; p < node.parameter_count; ++p)
      node.weights.push_back(source.weights().data() + graph.offset(node.first_parameter + p));
  }
}

std::vector<std::size_t> Draft::count_uses() const {
  std::vector<std::size_t> uses(shapes.size());
  for (const Node& node : nodes) {
    for (const Graph::Value input : node.inputs) ++uses[input];
  }
  return uses;
}

void Draft::for_pairs(FunctionRef<bool(std::size_t)> rewrite) {
  std::vector<std::size_t> uses = count_uses();
  for (std::size_t n = 0; n + 1 < nodes.size(); ++n) {
    const Graph::Value between = inputs + n;
    const std::vector<Graph::Value>& read = nodes[n + 1].inputs;
    if (!nodes[n].built_in || !nodes[n + 1].built_in) continue;
    if (uses[between] != 1 || read.size() != 1 || read[0] != between || !rewrite(n)) continue;
    nodes.erase(nodes.begin() + static_cast<std::ptrdiff_t>(n + 1));
    shapes.erase(shapes.begin() + static_cast<std::ptrdiff_t>(between));
    uses.erase(uses.begin() + static_cast<std::ptrdiff_t>(between));
    for (Node& node : nodes) {
      for (Graph::Value& input : node.inputs) input -= input > between ? 1 : 0;
    }
  }
}

void rewrite(Draft& draft) {
  project_embeddings(draft);
  fold_batch_norms(draft);
  if (draft.purpose.firmware) return;  // The others change no bit of inference.
  use_winograd(draft);
  order_recurrent_products(draft);
  fuse_activations(draft);
}

}  // namespace neuma::nn
