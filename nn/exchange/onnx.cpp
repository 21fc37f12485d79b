// Each layer as ONNX operators. Between layers, values keep our layout: [batch, time, ...,
// channels]. There is a `translate` for each type in the list of layers.h.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_graph.h>
#include <neuma/nn/exchange/onnx_layer.h>
#include <neuma/nn/layers.h>

#include <cmath>

namespace neuma::nn {
namespace {

using Name = OnnxGraph::Name;
using Attribute = OnnxGraph::Attribute;
using List = OnnxGraph::Integers;

std::int64_t whole(std::size_t size) { return static_cast<std::int64_t>(size); }

/// One layer of a model, on its way into the ONNX graph `op`.
struct Step {
  OnnxGraph& op;
  const Model& model;
  const Graph::Node& node;
  std::vector<Name> inputs;

  const Name& x() const { return inputs[0]; }
  const Shape& shape(std::size_t input = 0) const {
    return model.graph().shape(node.inputs[input]);
  }
  bool is_sequence() const { return shape().is_sequence(); }
  Tensor values(std::size_t n) const {
    const std::size_t number = node.first_parameter + n;
    return model.graph().parameters()[number].fetch(model.weights().data() +
                                                    model.graph().offset(number));
  }
  Name weight(std::size_t n) const { return op.constant(values(n)); }
  /// To and from [batch, channels, time, ...], which ONNX's windows and batch norm take.
  Name channels_first(const Name& value) const { return rotated(value, shape().rank() - 1); }
  Name channels_last(const Name& value) const { return rotated(value, 1); }
  Name rotated(const Name& value, std::size_t by) const {
    List order = {0};
    for (std::size_t a = 0; a < shape().rank(); ++a)
      order.push_back(whole((a + by) % shape().rank() + 1));
    return is_sequence() ? op("Transpose", {value}, {{"perm", order}}) : value;
  }
  /// Keeps the axes before the input's channels, and gives the rest these sizes.
  Name with_channels(const Name& value, const List& sizes) const {
    List all(shape().rank(), 0);
    all.insert(all.end(), sizes.begin(), sizes.end());
    return op("Reshape", {value, op.integers(all)});
  }
  /// One of our axes, counted with the batch.
  std::int64_t axis(int ours) const { return ours < 0 ? whole(shape().rank()) : ours + 1; }
};

/// x W + b, where W and b are the layer's parameters n and n + 1.
Name affine(const Step& s, const Name& x, std::size_t n) {
  if (!s.is_sequence()) return s.op("Gemm", {x, s.weight(n), s.weight(n + 1)}, {{"transB", 1}});
  return s.op("Add", {s.op("MatMul", {x, s.op("Transpose", {s.weight(n)})}), s.weight(n + 1)});
}

Name translate(const Step& s, const Dense& /*layer*/) { return affine(s, s.x(), 0); }
Name translate(const Step& s, const Softmax& /*layer*/) { return s.op("Softmax", {s.x()}); }
Name translate(const Step& s, const Dropout& /*layer*/) { return s.x(); }
Name translate(const Step& s, const Prelu& /*layer*/) {
  return s.op("PRelu", {s.x(), s.weight(0)});
}

Name translate(const Step& s, const Activation& layer) {
  OnnxGraph& op = s.op;
  const Attribute alpha = Attribute::real("alpha", layer.settings.alpha);
  switch (layer.settings.function) {
    case Function::sigmoid: return op("Sigmoid", {s.x()});
    case Function::tanh: return op("Tanh", {s.x()});
    case Function::relu: return op("Relu", {s.x()});
    case Function::silu: return op("Mul", {s.x(), op("Sigmoid", {s.x()})});
    case Function::leaky_relu: return op("LeakyRelu", {s.x()}, {alpha});
    case Function::elu: return op("Elu", {s.x()}, {alpha});
    case Function::exp: return op("Exp", {op("Min", {s.x(), op.real(88)})});
    case Function::log: return op("Log", {op("Max", {s.x(), op.real(0x1p-126F)})});
    case Function::sqrt: return op("Sqrt", {s.x()});
    case Function::abs: return op("Abs", {s.x()});
    case Function::negate: return op("Neg", {s.x()});
    case Function::gelu: break;
  }
  const Name erf = op("Erf", {op("Div", {s.x(), op.real(std::sqrt(2.0F))})});
  return op("Mul", {op("Mul", {s.x(), op("Add", {erf, op.real(1)})}), op.real(0.5F)});
}

Name translate(const Step& s, const BatchNorm& layer) {
  return s.channels_last(
      s.op("BatchNormalization",
           {s.channels_first(s.x()), s.weight(0), s.weight(1), s.weight(2), s.weight(3)},
           {Attribute::real("epsilon", layer.settings.epsilon)}));
}

Name translate(const Step& s, const LayerNorm& layer) {
  return s.op("LayerNormalization", {s.x(), s.weight(0), s.weight(1)},
              {Attribute::real("epsilon", layer.settings.epsilon)});
}

/// The attributes of a layer's windows.
struct Windows {
  List widths, strides, dilations, pads, output_padding;

  Windows(const Step& s, const auto& settings) : pads(2 * (s.shape().rank() - 1)) {
    for (std::size_t axis = 0; axis + 1 < s.shape().rank(); ++axis) {
      const Window w = settings.window(axis);
      const std::int64_t trail =
          w.padding == Padding::valid
              ? 0
              : whole(w.span() - w.pad_before()) - (w.transposed ? whole(w.stride) : 1);
      widths.push_back(whole(w.width));
      strides.push_back(whole(w.stride));
      dilations.push_back(whole(w.dilation));
      pads[axis] = whole(w.pad_before());
      pads[pads.size() / 2 + axis] = std::max<std::int64_t>(trail, 0);
      output_padding.push_back(std::max<std::int64_t>(-trail, 0));
    }
  }
};

Name translate(const Step& s, const Convolution& layer) {
  const Windows w(s, layer.settings);
  const bool transposed = layer.settings.transposed;
  return s.channels_last(s.op(transposed ? "ConvTranspose" : "Conv",
                              {s.channels_first(s.x()), s.weight(0), s.weight(1)},
                              {transposed ? Attribute("output_padding", w.output_padding)
                                          : Attribute("kernel_shape", w.widths),
                               {"strides", w.strides},
                               {"dilations", w.dilations},
                               {"pads", w.pads},
                               {"group", whole(layer.settings.groups)}}));
}

Name translate(const Step& s, const Pool& layer) {
  const Windows w(s, layer.settings);
  return s.channels_last(s.op(layer.settings.pooling == Pooling::max ? "MaxPool" : "AveragePool",
                              {s.channels_first(s.x())},
                              {{"kernel_shape", w.widths}, {"strides", w.strides}}));
}

Name translate(const Step& s, const GlobalPool& layer) {
  List axes;
  for (std::size_t axis = 1; axis < s.shape().rank(); ++axis) axes.push_back(whole(axis));
  return s.op(layer.settings.pooling == Pooling::max ? "ReduceMax" : "ReduceMean", {s.x()},
              {{"axes", axes}, {"keepdims", 0}});
}

Name translate(const Step& s, const Reduce& layer) {
  constexpr std::string_view types[] = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"};
  const std::string_view type = types[static_cast<int>(layer.settings.reduction)];
  const List axes = {s.axis(layer.settings.axis)};
  const Attribute keep("keepdims", layer.settings.keep || !s.is_sequence() ? 1 : 0);
  return layer.settings.reduction == Reduction::sum
             ? s.op(type, {s.x(), s.op.integers(axes)}, {keep})
             : s.op(type, {s.x()}, {{"axes", axes}, keep});
}

Name sum_of_rows(const Step& s, const Name& rows) {
  return s.op("ReduceSum", {rows, s.op.integers({-2})}, {{"keepdims", 0}});
}

/// The index -1 picks the last row, so a row of zeros there stands for "no symbol".
Name embedding(const Step& s) {
  OnnxGraph& op = s.op;
  const Name table = op("Pad", {s.weight(0), op.integers({0, 0, 1, 0})});
  const Name symbols = op("Cast", {op("Floor", {s.x()})}, {{"to", OnnxGraph::int64}});
  return sum_of_rows(s, op("Gather", {table, symbols}));
}

Name translate(const Step& s, const Embedding& /*layer*/) { return embedding(s); }
Name translate(const Step& s, const ProjectedEmbedding& /*layer*/) {
  return affine(s, embedding(s), 1);
}

/// Appends a weight's blocks of rows, one for each gate, in the given order.
void append_gates(std::vector<float>& to, const Tensor& from, std::span<const std::size_t> order) {
  const std::size_t size = from.size() / order.size();
  for (const std::size_t gate : order)
    to.insert(to.end(), from.data() + gate * size, from.data() + (gate + 1) * size);
}

Tensor identity(std::size_t size) {
  Tensor matrix({size, size});
  for (std::size_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

Name translate(const Step& s, const Recurrent& layer) {
  OnnxGraph& op = s.op;
  // ONNX orders the gates: input, output, forget, cell; and update, reset, new.
  const std::pair<std::string_view, std::vector<std::size_t>> cells[] = {
      {"RNN", {0}}, {"LSTM", {0, 3, 1, 2}}, {"GRU", {1, 0, 2}}};
  constexpr std::string_view directions[] = {"forward", "reverse", "bidirectional"};
  const auto& [type, order] = cells[static_cast<int>(layer.settings.cell)];
  const bool projected = layer.settings.projected;
  const std::size_t sweeps = layer.settings.directions(), units = layer.settings.units;
  const std::size_t gates = units * order.size();
  std::vector<float> w, u, biases;
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    const std::size_t first = 4 * sweep, hidden = first + (projected ? 0 : 2);
    append_gates(w, projected ? identity(gates) : s.values(first), order);
    append_gates(biases, projected ? Tensor({gates}) : s.values(first + 1), order);
    append_gates(u, s.values(hidden), order);
    append_gates(biases, s.values(hidden + 1), order);
  }
  const Name x = op("Transpose", {s.x()}, {{"perm", {1, 0, 2}}});
  const Name input_weights = op.constant({sweeps, gates, s.shape().back()}, w);
  const Name state_weights = op.constant({sweeps, gates, units}, u);
  const Name bias = op.constant({sweeps, 2 * gates}, biases);
  const Attribute size("hidden_size", whole(units));
  const Attribute way =
      Attribute::text("direction", directions[static_cast<int>(layer.settings.direction)]);
  // Output 0 is [time, sweeps, batch, units], and output 1 the last state, [sweeps, batch, units].
  const std::size_t last = layer.settings.output == Steps::last ? 1 : 0;
  const auto start = [&](std::size_t row) {
    const Name batch = op("Gather", {op("Shape", {x}), op.integers({1})});
    const Name shape = op("Concat", {op.integers({1}), batch, op.integers({1})}, {{"axis", 0}});
    return op("Expand", {op.constant({1, 1, units}, s.values(projected ? 2 : 4).row(row)), shape});
  };
  const Name y = layer.settings.primed
                     ? op(type, {x, input_weights, state_weights, bias, "", start(0), start(1)},
                          {size, way}, last)
                 : type == "GRU"
                     ? op(type, {x, input_weights, state_weights, bias},
                          {size, way, {"linear_before_reset", 1}}, last)
                     : op(type, {x, input_weights, state_weights, bias}, {size, way}, last);
  if (last == 0) return s.with_channels(op("Transpose", {y}, {{"perm", {2, 0, 1, 3}}}), {-1});
  return op("Flatten", {op("Transpose", {y}, {{"perm", {1, 0, 2}}})});
}

/// [heads, time, time]: the learned bias of each query for each key, or minus infinity where the
/// key lies ahead or too far back.
Name position_bias(const Step& s, std::int64_t window) {
  OnnxGraph& op = s.op;
  const Name padded = op("Pad", {s.weight(4), op.integers({0, 1, 0, 1}), op.real(-INFINITY)});
  const Name time = op("Gather", {op("Shape", {s.x()}), op.integer(1)});
  const Name keys = op("Range", {op.integer(0), time, op.integer(1)});
  const Name ahead = op("Sub", {keys, op("Unsqueeze", {keys, op.integers({1})})});
  const Name column =
      op("Clip", {op("Add", {ahead, op.integer(window)}), op.integer(0), op.integer(window + 1)});
  return op("Gather", {padded, column}, {{"axis", 1}});
}

Name translate(const Step& s, const Attention& layer) {
  const std::int64_t heads = whole(layer.settings.heads);
  OnnxGraph& op = s.op;
  const std::int64_t width = whole(s.shape().back()) / heads;
  const Name projected = op("Reshape", {affine(s, s.x(), 0), op.integers({0, 0, 3, heads, width})});
  const auto third = [&](std::int64_t n, List order) {
    const Name part = op("Gather", {projected, op.integer(n)}, {{"axis", 2}});
    return op("Transpose", {part}, {{"perm", order}});
  };
  const Name products = op("MatMul", {third(0, {0, 2, 1, 3}), third(1, {0, 2, 3, 1})});
  const Name scaled = op("Mul", {products, op.real(1 / std::sqrt(static_cast<float>(width)))});
  const Name p =
      op("Softmax", {op("Add", {scaled, position_bias(s, whole(layer.settings.window))})});
  const Name attended = op("MatMul", {p, third(2, {0, 2, 1, 3})});
  return affine(s, s.with_channels(op("Transpose", {attended}, {{"perm", {0, 2, 1, 3}}}), {-1}), 2);
}

/// For each triple and each output j, takes x[from + j - to] if the triple covers j. These are
/// [batch, time, triples, units], and are summed over the triples.
Name translate(const Step& s, const Scatter& layer) {
  OnnxGraph& op = s.op;
  const Name triples = s.with_channels(s.inputs[1], {-1, 3}), zero = op.real(0);
  const auto field = [&](std::int64_t n) {
    return op("Gather", {triples, op.integers({n})}, {{"axis", -1}});
  };
  const Name to = field(0), from = field(1), count = field(2);
  const Name units = op.real(static_cast<float>(layer.settings.units));
  const Name channels = op.real(static_cast<float>(s.shape().back()));
  const Name slack = op(
      "Min", {to, from, op("Sub", {count, op.real(1)}), op("Sub", {units, op("Add", {to, count})}),
              op("Sub", {channels, op("Add", {from, count})})});
  const Name faults = op("CumSum", {op("Min", {slack, zero}), op.integer(-2)});
  const Name i = op("Sub", {op("Range", {zero, units, op.real(1)}), to});
  const Name covered =
      op("And", {op("And", {op("GreaterOrEqual", {i, zero}), op("Less", {i, count})}),
                 op("GreaterOrEqual", {faults, zero})});
  const Name source = op("Where", {covered, op("Add", {from, i}), zero});
  const Name taken =
      op("GatherElements",
         {s.x(), op("Cast", {s.with_channels(source, {-1})}, {{"to", OnnxGraph::int64}})},
         {{"axis", -1}});
  return sum_of_rows(
      s, op("Where", {covered, s.with_channels(taken, {-1, whole(layer.settings.units)}), zero}));
}

Name translate(const Step& s, const Flatten& /*layer*/) { return s.op("Flatten", {s.x()}); }

Name translate(const Step& s, const Unflatten& layer) {
  return s.op("Reshape",
              {s.x(), s.op.integers({0, -1, whole(s.shape().back() / layer.settings.steps)})});
}

Name translate(const Step& s, const Reshape& layer) {
  List sizes = {0};
  sizes.insert(sizes.end(), layer.settings.sizes.begin(), layer.settings.sizes.end());
  return s.op("Reshape", {s.x(), s.op.integers(sizes)});
}

Name translate(const Step& s, const Transpose& layer) {
  List order = {0};
  for (const int axis : layer.settings.order) order.push_back(s.axis(axis));
  return s.op("Transpose", {s.x()}, {{"perm", order}});
}

Name translate(const Step& s, const Slice& layer) {
  const auto [begin, end, step, axis] = layer.settings;
  return s.op("Slice", {s.x(), s.op.integers({begin}), s.op.integers({end != 0 ? end : INT64_MAX}),
                        s.op.integers({s.axis(axis)}), s.op.integers({whole(step)})});
}

Name translate(const Step& s, const Pad& layer) {
  constexpr std::string_view modes[] = {"constant", "edge", "reflect"};
  List pads(2 * (s.shape().rank() + 1));
  pads[s.axis(layer.settings.axis)] = whole(layer.settings.before);
  pads[s.axis(layer.settings.axis) + pads.size() / 2] = whole(layer.settings.after);
  return s.op("Pad", {s.x(), s.op.integers(pads)},
              {Attribute::text("mode", modes[static_cast<int>(layer.settings.fill)])});
}

Name translate(const Step& s, const LastStep& /*layer*/) {
  return s.op("Gather", {s.x(), s.op.integer(-1)}, {{"axis", 1}});
}

Name translate(const Step& s, const Concatenate& /*layer*/) {
  Name y = s.x();
  for (const Name& x : std::span(s.inputs).subspan(1)) y = s.op("Concat", {y, x}, {{"axis", -1}});
  return y;
}

/// The axes that an input lacks must come after the batch.
Name translate(const Step& s, const Arithmetic& layer) {
  constexpr std::string_view types[] = {"Add", "Sub", "Mul", "Div", "Max", "Min"};
  Name y;
  for (std::size_t n = 0; n < s.inputs.size(); ++n) {
    Name x = s.inputs[n];
    for (std::size_t rank = s.shape(n).rank(); rank < s.shape(n == 0 ? 1 : 0).rank(); ++rank)
      x = s.op("Unsqueeze", {x, s.op.integers({1})});
    y = n == 0 ? x : s.op(types[static_cast<int>(layer.settings.op)], {y, x});
  }
  return y;
}

Name scaled(OnnxGraph& op, const Name& x, const Scaler& scaler) {
  if (scaler.empty()) return x;
  op.scope = "scaler";
  const Shape channels = {scaler.mean.size()};
  return op("Div", {op("Sub", {x, op.constant(channels, scaler.mean)}),
                    op.constant(channels, scaler.deviation)});
}

Name translate_custom(const Step& s, const OnnxLayer& layer) {
  std::vector<Shape> shapes;
  std::vector<Name> weights;
  for (std::size_t n = 0; n < s.inputs.size(); ++n) shapes.push_back(s.shape(n));
  for (std::size_t n = 0; n < s.node.parameter_count; ++n) weights.push_back(s.weight(n));
  return layer.to_onnx(s.op, {s.inputs, shapes, weights});
}

}  // namespace

std::string add_network(OnnxGraph& op, const Model& model, std::vector<std::string> inputs) {
  const Graph& graph = model.graph();
  std::vector<Name> values = std::move(inputs);
  values[0] = scaled(op, values[0], model.scaler);
  for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
    const Graph::Node& node = graph.nodes()[n];
    Step step{op, model, node};
    for (const Graph::Value input : node.inputs) step.inputs.push_back(values[input]);
    op.scope = cat(n, '.', node.layer->kind());
    if (visit_built_in(node.layer,
                       [&](const auto& layer) { values.push_back(translate(step, layer)); }))
      continue;
    const auto* custom = node.layer.as<OnnxLayer>();
    if (custom == nullptr)
      fail(graph.place_of(n),
           ": only built-in layers can be written as ONNX, and an OnnxLayer; not those that were "
           "imported from it");
    values.push_back(translate_custom(step, *custom));
  }
  return values.back();
}

std::string to_onnx(const Model& model) {
  const Graph& graph = model.graph();
  OnnxGraph op;
  std::vector<Name> inputs;
  for (Graph::Value value = 0; value < graph.input_count(); ++value) {
    const std::string number = graph.input_count() > 1 ? cat(value) : "";
    inputs.push_back(op.input("input" + number, graph.shape(value), "time" + number));
  }
  op.output("output", add_network(op, model, inputs), model.output_shape(), "output_time");
  return op.file(model.info);
}

}  // namespace neuma::nn
