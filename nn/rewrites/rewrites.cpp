#include <neuma/base/half.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/rewrites/narrow_training.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {
namespace {

/// Whether the model makes a sequence of one that has a sample and at most two controls in a step.
bool plays_samples(const Graph& graph) {
  for (Graph::Value v = 0; v < graph.value_count(); ++v) {
    const Shape& shape = graph.shape(v);
    if (shape.rank() != 2 || shape[0] != any_length) return false;
    if (v < graph.input_count() ? shape.back() > 3
                                : graph.nodes()[v - graph.input_count()].layer->takes_symbols())
      return false;
  }
  return true;
}

}  // namespace

Draft::Draft(const Model& source, std::size_t count, const Purpose& use)
    : model(&source), purpose(use), inputs(source.graph().input_count()) {
  const Graph& graph = source.graph();
  for (Graph::Value v = 0; v < inputs + count; ++v) shapes.push_back(graph.shape(v));
  for (std::size_t n = 0; n < count; ++n) {
    const bool built_in = visit_built_in(graph.nodes()[n].layer, [](const Operation&) {});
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

std::size_t Draft::rows_of(Graph::Value v) const {
  const Shape& x = shapes[v];
  const bool is_planned = x[0] == any_length || (purpose.stream && x.is_sequence());
  return purpose.batch * (is_planned ? x.with(0, purpose.time) : x).elements() / x.back();
}

std::size_t Draft::units_after(std::size_t n) const {
  const Node &first = nodes[n], &second = nodes[n + 1];
  if (second.first_parameter != first.first_parameter + first.parameter_count) return 0;
  if (const auto* dense = second.layer.as<Dense>()) return dense->settings.units;
  const auto* recurrent = second.layer.as<Recurrent>();
  if (recurrent == nullptr || recurrent->settings.projected || recurrent->settings.primed) return 0;
  return recurrent->settings.directions() == 1 ? recurrent->settings.gate_units() : 0;
}

bool Draft::take_product_after(std::size_t n, AnyLayer layer) {
  Node &first = nodes[n], &second = nodes[n + 1];
  shapes[inputs + n] = shapes[inputs + n].with_back(units_after(n));
  first.layer = std::move(layer);
  first.weights.insert(first.weights.end(), {second.weights[0], second.weights[1]});
  first.parameter_count += 2;
  first.int8 = second.int8;
  first.half = second.half;
  auto* const recurrent = second.layer.as<Recurrent>();
  if (recurrent == nullptr) return true;
  recurrent->settings.projected = true;
  second.weights = {second.weights[2], second.weights[3]};
  second.first_parameter += 2;
  second.parameter_count = 2;
  return false;
}

void Draft::for_pairs(FunctionRef<bool(std::size_t)> rewrite) {
  std::vector<std::size_t> uses = count_uses();
  for (std::size_t n = 0; n + 1 < nodes.size(); ++n) {
    const Graph::Value between = inputs + n;
    const std::vector<Graph::Value>& read = nodes[n + 1].inputs;
    if (!nodes[n].built_in || !nodes[n + 1].built_in) continue;
    if (uses[between] != 1 || read.size() != 1 || read[0] != between || !rewrite(n)) continue;
    absorb_after(n, 1);
    uses.erase(uses.begin() + static_cast<std::ptrdiff_t>(between));
  }
}

void Draft::absorb_after(std::size_t n, std::size_t count) {
  const auto first = static_cast<std::ptrdiff_t>(n), end = static_cast<std::ptrdiff_t>(n + count);
  const auto outputs = shapes.begin() + static_cast<std::ptrdiff_t>(inputs);
  nodes.erase(nodes.begin() + first + 1, nodes.begin() + end + 1);
  shapes.erase(outputs + first, outputs + end);
  for (Node& node : nodes) {
    for (Graph::Value& input : node.inputs) input -= input > inputs + n ? count : 0;
  }
}

float packed_weight(const float* matrix, bool half, std::size_t depth, std::size_t k,
                    std::size_t column) {
  const std::size_t i = (column / panel_width * depth + k) * panel_width + column % panel_width;
  return half ? half_at(matrix, i) : matrix[i];
}

void rewrite(Draft& draft) {
  // Folding changes bits, so it must not depend on the batch, as projecting does.
  fold_batch_norms(draft);
  project_embeddings(draft);
  if (draft.purpose.firmware) return;
  // These two round differently, so they too depend on the model alone.
  if (!draft.purpose.training && plays_samples(draft.model->graph())) {
    fuse_small_cells(draft);
    fuse_narrow_layers(draft);
  }
  // The others change no bit of inference.
  take_transposed_taps(draft);
  order_recurrent_products(draft);
  fuse_activations(draft);
}

void rewrite_for_training(Draft& draft) {
  train_on_lines(draft);
  train_transposed_taps(draft);
  rewrite(draft);
  merge_products(draft);
  use_winograd(draft);
}

}  // namespace neuma::nn
