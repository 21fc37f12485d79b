#include <neuma/base/error.h>
#include <neuma/nn/graph.h>

#include <algorithm>
#include <utility>

namespace neuma::nn {
namespace {

constexpr std::size_t most_values = 4096;
constexpr std::size_t most_weights = std::size_t{1} << 28;

std::string place(std::size_t node, const Operation& layer) {
  return cat("layer ", node + 1, " (", layer.kind(), ')');
}

void check_room(std::size_t values) {
  if (values == most_values) fail("a graph has at most ", most_values, " inputs and layers");
}

void check_sample_shape(const Shape& shape) {
  if (shape.rank() < 1 || shape.rank() == Shape::most_dimensions)
    fail("expected from 1 to ", Shape::most_dimensions - 1, " dimensions, found ", shape.text());
  check_size("the number of channels", shape.back());
  if (shape.is_sequence() && shape[0] != any_length) check_size("the number of steps", shape[0]);
  check_size("the size of a step", shape.step_size());
}

/// Of the inputs whose time gives the output's, the first of the highest rank.
std::optional<std::size_t> time_input_of(const Operation& layer, std::span<const Shape> inputs,
                                         const Shape& output) {
  std::optional<std::size_t> time_input;
  for (std::size_t i = 0; i < inputs.size() && output.is_sequence() && layer.keeps_time(); ++i) {
    const Shape& x = inputs[i];
    const bool fits = output[0] == (x[0] == any_length ? any_length : layer.output_time(x[0]));
    if (fits && x.rank() > (time_input ? inputs[*time_input].rank() : 1)) time_input = i;
  }
  if (!time_input && output[0] == any_length)
    fail("it makes a sequence of any length, so an input must be one");
  return time_input;
}

}  // namespace

Graph::Graph(const Shape& input_shape, const Layers& layers) { chain(layers, input(input_shape)); }

Graph::Value Graph::input(const Shape& shape) {
  if (!nodes_.empty()) fail("a graph's inputs must come before its layers");
  check_room(shapes_.size());
  at_place("the model's input", [&] { check_sample_shape(shape); });
  shapes_.push_back(shape);
  return shapes_.size() - 1;
}

Graph::Value Graph::add(AnyLayer layer, std::vector<Value> inputs) {
  if (const std::vector<Layers> branches = std::exchange(layer.branches, {}); !branches.empty()) {
    if (inputs.size() != 1) fail("branches start from one input, not ", inputs.size());
    const Value start = std::exchange(inputs, {})[0];
    for (const Layers& branch : branches) inputs.push_back(chain(branch, start));
  }
  return append(std::move(layer), std::move(inputs), std::nullopt);
}

Graph::Value Graph::chain(const Layers& layers, Value input) {
  for (const AnyLayer& layer : layers) input = add(layer, {input});
  return input;
}

Graph::Value Graph::share(Value earlier, std::vector<Value> inputs) {
  if (earlier < input_count() || earlier >= value_count()) fail("no layer made value ", earlier);
  const Node& node = nodes_[earlier - input_count()];
  return append(node.layer, std::move(inputs), node.owner);
}

Graph::Value Graph::append(AnyLayer layer, std::vector<Value> inputs,
                           std::optional<std::size_t> owner) {
  const std::size_t index = nodes_.size();
  const std::size_t first = owner ? nodes_[*owner].first_parameter : parameters_.size();
  std::vector<Parameter> declared;
  std::optional<std::size_t> time_input;
  const Shape output = at_place(place(index, *layer), [&] {
    check_room(shapes_.size());
    if (inputs.empty()) fail("it has no input");
    std::vector<Shape> shapes;
    for (const Value value : inputs) {
      if (value >= shapes_.size()) fail("its input, value ", value, ", does not exist yet");
      shapes.push_back(shapes_[value]);
    }
    const Shape shape = layer->build(shapes, declared);
    at_place("its output", [&] { check_sample_shape(shape); });
    time_input = time_input_of(*layer, shapes, shape);
    std::size_t total = stored_size();
    for (std::size_t n = 0; n < declared.size(); ++n) {
      if (owner && declared[n].shape != parameters_.at(first + n).shape) {
        fail("it needs the shape ", declared[n].shape.text(), ", but shares ",
             parameters_[first + n].shape.text());
      }
      if (!owner) total += declared[n].stored_size();
      if (total > most_weights) fail("a model has at most ", most_weights, " weights");
    }
    return shape;
  });

  nodes_.push_back({std::move(layer), std::move(inputs), owner.value_or(index), first,
                    declared.size(), time_input});
  shapes_.push_back(output);
  if (owner) declared.clear();
  for (Parameter& parameter : declared) {
    parameter.name = cat(index, '.', parameter.name);
    offsets_.push_back(stored_size() + parameter.stored_size());
    parameters_.push_back(std::move(parameter));
  }
  return shapes_.size() - 1;
}

Graph Graph::with_int8() const {
  Graph graph = *this;
  graph.hold_matrices_as(Parameter::Kind::int8);
  return graph;
}

void Graph::hold_matrices_as(Parameter::Kind kind) {
  for (Node& node : nodes_) {
    if (!node.layer->takes_int8()) continue;
    node.int8 = kind == Parameter::Kind::int8;
    node.half = kind == Parameter::Kind::half;
    for (std::size_t p = 0; p < node.parameter_count; ++p) {
      Parameter::Kind& held = parameters_[node.first_parameter + p].kind;
      if (held == Parameter::Kind::matrix || held == Parameter::Kind::half) held = kind;
    }
  }
  for (std::size_t n = 0; n < parameters_.size(); ++n)
    offsets_[n + 1] = offsets_[n] + parameters_[n].stored_size();
}

bool Graph::has_halves() const {
  return std::any_of(nodes_.begin(), nodes_.end(), [](const Node& node) { return node.half; });
}

bool Graph::is_int8() const { return std::ranges::any_of(nodes_, &Node::int8); }

std::size_t Graph::time_of(Value value, std::size_t time) const {
  if (shapes_[value].rank() == 1) return 1;
  if (value < input_count()) return time;
  const Node& node = nodes_[value - input_count()];
  if (!node.time_input) return shapes_[value][0];
  return node.layer->output_time(time_of(node.inputs[*node.time_input], time));
}

std::size_t Graph::most_output_time(std::size_t time) const {
  for (Value v = value_count() - 1; v >= input_count();) {
    const Node& node = nodes_[v - input_count()];
    if (!node.time_input) return time_of(value_count() - 1, time);
    time *= std::max<std::size_t>(node.layer->output_time(1), 1);
    v = node.inputs[*node.time_input];
  }
  return time;
}

std::optional<std::size_t> Graph::first_look_ahead() const {
  // In a stream, a vector that comes from a sequence sums up only the steps so far.
  std::vector<bool> from_sequence;
  for (const Shape& shape : shapes_) from_sequence.push_back(shape.is_sequence());
  for (std::size_t n = 0; n < nodes_.size(); ++n) {
    const Node& node = nodes_[n];
    const Value output = input_count() + n;
    if (!node.layer->is_causal() || (shapes_[output].is_sequence() && !node.time_input)) return n;
    for (const Value input : node.inputs) {
      if (!from_sequence[input]) continue;
      from_sequence[output] = true;
      const Shape& timed = shapes_[node.time_input ? node.inputs[*node.time_input] : input];
      if (shapes_[input].rank() != timed.rank() || shapes_[input][0] != timed[0]) return n;
    }
  }
  return std::nullopt;
}

std::string Graph::place_of(std::size_t node) const { return place(node, *nodes_[node].layer); }

}  // namespace neuma::nn
