#include <neuma/base/error.h>
#include <neuma/nn/layers.h>
#include <neuma/tasks/pianist/network.h>

namespace neuma::pianist {
namespace {

using Value = nn::Graph::Value;
constexpr std::size_t heads = 4;

/// x + f(norm(x))
Value residual(nn::Graph& graph, Value x, const nn::Layers& f) {
  const Value branch = graph.chain(f, graph.add(nn::LayerNorm(), {x}));
  return graph.add(nn::Add(), {branch, x});
}

Value trunk(nn::Graph& graph, Value x, const Design& design) {
  const std::size_t units = design.units;
  for (std::size_t layer = 0; layer < design.layers + design.attention; ++layer) {
    if (design.cell == "attention" || layer >= design.layers) {
      x = residual(graph, x, {nn::Attention(heads, design.window)});
    } else {
      const nn::Cell cell = design.cell == "lstm" ? nn::Cell::lstm : nn::Cell::gru;
      x = residual(graph, x, {nn::Recurrent(cell, units, {})});
    }
    x = residual(graph, x, {nn::Dense(2 * units), nn::Relu(), nn::Dense(units)});
  }
  return graph.add(nn::LayerNorm(), {x});
}

}  // namespace

Encoding encoding_named(std::string_view name) {
  if (name != "events" && name != "roll")
    fail("expected the encoding events or roll, found ", name);
  return name == "roll" ? Encoding::roll : Encoding::events;
}

nn::Graph network(const Design& design, const Vocabulary& size) {
  nn::Graph graph;
  if (design.encoding == Encoding::roll) {
    const Value frames = graph.input({nn::any_length, midi::pitch_count});
    const Value state = trunk(graph, graph.add(nn::Dense(design.units), {frames}), design);
    graph.add(nn::Dense(midi::pitch_count), {state});
    return graph;
  }
  const Value facts = graph.input({nn::any_length, fact_width});
  const Value pointers = graph.input({nn::any_length, pointer_width});
  const Value state =
      trunk(graph, graph.add(nn::Embedding(size.symbols, design.units), {facts}), design);
  const Value by_number = graph.add(nn::Dense(size.events), {state});
  const Value roles = graph.add(nn::Dense(size.roles), {state});
  const Value by_role = graph.add(nn::Scatter(size.events), {roles, pointers});
  graph.add(nn::Add(), {by_number, by_role});
  return graph;
}

}  // namespace neuma::pianist
