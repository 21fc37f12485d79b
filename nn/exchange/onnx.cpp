// Each layer as ONNX operators. Between layers, values keep our layout: [batch, time, channels].
#include <neuma/base/error.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_graph.h>
#include <neuma/nn/layers/window.h>

#include <cmath>

namespace neuma::nn {
namespace {

using Name = OnnxGraph::Name;
using Attribute = OnnxGraph::Attribute;

std::int64_t whole(std::size_t size) { return static_cast<std::int64_t>(size); }

/// One layer of a model, on its way into the ONNX graph `op`.
struct Step {
  OnnxGraph& op;
  const Model& model;
  const Graph::Node& node;
  const Json& settings;
  std::vector<Name> inputs;

  const Name& x() const { return inputs[0]; }
  const Shape& shape(std::size_t input = 0) const {
    return model.graph().shape(node.inputs[input]);
  }
  bool is_sequence() const { return shape().rank() == 2; }
  std::int64_t count(std::string_view name) const { return whole(settings[name].count()); }
  Tensor values(std::size_t n) const {
    const std::size_t number = node.first_parameter + n;
    return model.graph().parameters()[number].fetch(model.weights().data() +
                                                    model.graph().offset(number));
  }
  Name weight(std::size_t n) const { return op.constant(values(n)); }
  /// To or from [batch, channels, time], which ONNX's windows and batch norm take.
  Name turned(const Name& value) const {
    return is_sequence() ? op("Transpose", {value}, {{"perm", {0, 2, 1}}}) : value;
  }
  /// These keep the batch and time, and make the rest one dimension, or two with a given last one.
  Name merged(const Name& value) const {
    return op("Reshape", {value, is_sequence() ? op.integers({0, 0, -1}) : op.integers({0, -1})});
  }
  Name divided(const Name& value, std::int64_t last) const {
    return op("Reshape",
              {value, is_sequence() ? op.integers({0, 0, -1, last}) : op.integers({0, -1, last})});
  }
};

/// x W + b, where W and b are the layer's parameters n and n + 1.
Name affine(const Step& s, const Name& x, std::size_t n) {
  if (!s.is_sequence()) return s.op("Gemm", {x, s.weight(n), s.weight(n + 1)}, {{"transB", 1}});
  return s.op("Add", {s.op("MatMul", {x, s.op("Transpose", {s.weight(n)})}), s.weight(n + 1)});
}

/// x (1 + erf(x / sqrt 2)) / 2
Name gelu(const Step& s) {
  OnnxGraph& op = s.op;
  const Name erf = op("Erf", {op("Div", {s.x(), op.real(std::sqrt(2.0F))})});
  return op("Mul", {op("Mul", {s.x(), op("Add", {erf, op.real(1)})}), op.real(0.5F)});
}

Attribute epsilon(const Step& s) {
  return Attribute::real("epsilon", static_cast<float>(s.settings["epsilon"].number()));
}

Name batch_norm(const Step& s) {
  return s.turned(s.op("BatchNormalization",
                       {s.turned(s.x()), s.weight(0), s.weight(1), s.weight(2), s.weight(3)},
                       {epsilon(s)}));
}

Name convolution(const Step& s) {
  const std::string& padding = s.settings["padding"].string();
  const Window window{s.settings["width"].count(), 1, s.settings["dilation"].count(),
                      padding == "same"     ? Padding::same
                      : padding == "causal" ? Padding::causal
                                            : Padding::valid};
  const std::size_t trail = padding == "same" ? window.span() - 1 - window.lead() : 0;
  return s.turned(s.op("Conv", {s.turned(s.x()), s.weight(0), s.weight(1)},
                       {{"kernel_shape", OnnxGraph::Integers{s.count("width")}},
                        {"strides", OnnxGraph::Integers{s.count("stride")}},
                        {"dilations", OnnxGraph::Integers{s.count("dilation")}},
                        {"pads", {whole(window.lead()), whole(trail)}}}));
}

Name pool(const Step& s, std::string_view type) {
  const std::int64_t width = s.count("width"), stride = s.count("stride");
  return s.turned(s.op(type, {s.turned(s.x())},
                       {{"kernel_shape", OnnxGraph::Integers{width}},
                        {"strides", OnnxGraph::Integers{stride > 0 ? stride : width}}}));
}

Name global_pool(const Step& s, std::string_view type) {
  return s.op(type, {s.x()}, {{"axes", OnnxGraph::Integers{1}}, {"keepdims", 0}});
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

/// `order` lists our gates as ONNX wants them.
Name recurrent(const Step& s, std::string_view type, std::initializer_list<std::size_t> order) {
  OnnxGraph& op = s.op;
  const std::string& direction = s.settings["direction"].string();
  const bool projected = s.settings["projected"].boolean();
  const std::size_t sweeps = direction == "both" ? 2 : 1, units = s.settings["units"].count();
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
  const Attribute way = Attribute::text("direction", sweeps == 2 ? "bidirectional" : direction);
  // Output 0 is [time, sweeps, batch, units], and output 1 the last state, [sweeps, batch, units].
  const std::size_t last = s.settings["output"].string() == "last" ? 1 : 0;
  const Name y = type == "GRU"
                     ? op(type, {x, input_weights, state_weights, bias},
                          {size, way, {"linear_before_reset", 1}}, last)
                     : op(type, {x, input_weights, state_weights, bias}, {size, way}, last);
  if (last == 0) return s.merged(op("Transpose", {y}, {{"perm", {2, 0, 1, 3}}}));
  return op("Flatten", {op("Transpose", {y}, {{"perm", {1, 0, 2}}})});
}

/// [heads, time, time]: the learned bias of each query for each key, or minus infinity where the
/// key lies ahead or too far back.
Name position_bias(const Step& s) {
  OnnxGraph& op = s.op;
  const Name padded = op("Pad", {s.weight(4), op.integers({0, 1, 0, 1}), op.real(-INFINITY)});
  const Name time = op("Gather", {op("Shape", {s.x()}), op.integer(1)});
  const Name keys = op("Range", {op.integer(0), time, op.integer(1)});
  const Name ahead = op("Sub", {keys, op("Unsqueeze", {keys, op.integers({1})})});
  const Name column = op("Clip", {op("Add", {ahead, op.integer(s.count("window"))}), op.integer(0),
                                  op.integer(s.count("window") + 1)});
  return op("Gather", {padded, column}, {{"axis", 1}});
}

Name attention(const Step& s) {
  OnnxGraph& op = s.op;
  const std::int64_t width = whole(s.shape().back()) / s.count("heads");
  const Name projected =
      op("Reshape", {affine(s, s.x(), 0), op.integers({0, 0, 3, s.count("heads"), width})});
  const auto third = [&](std::int64_t n, OnnxGraph::Integers order) {
    const Name part = op("Gather", {projected, op.integer(n)}, {{"axis", 2}});
    return op("Transpose", {part}, {{"perm", order}});
  };
  const Name products = op("MatMul", {third(0, {0, 2, 1, 3}), third(1, {0, 2, 3, 1})});
  const Name scaled = op("Mul", {products, op.real(1 / std::sqrt(static_cast<float>(width)))});
  const Name p = op("Softmax", {op("Add", {scaled, position_bias(s)})});
  const Name attended = op("MatMul", {p, third(2, {0, 2, 1, 3})});
  return affine(s, s.merged(op("Transpose", {attended}, {{"perm", {0, 2, 1, 3}}})), 2);
}

/// For each triple and each output j, takes x[from + j - to] if the triple covers j. These are
/// [batch, time, triples, units], and are summed over the triples.
Name scatter(const Step& s) {
  OnnxGraph& op = s.op;
  const Name triples = s.divided(s.inputs[1], 3), zero = op.real(0);
  const auto field = [&](std::int64_t n) {
    return op("Gather", {triples, op.integers({n})}, {{"axis", -1}});
  };
  const Name to = field(0), from = field(1), count = field(2);
  const Name units = op.real(static_cast<float>(s.count("units")));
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
      op("GatherElements", {s.x(), op("Cast", {s.merged(source)}, {{"to", OnnxGraph::int64}})},
         {{"axis", -1}});
  return sum_of_rows(s, op("Where", {covered, s.divided(taken, s.count("units")), zero}));
}

Name merge(const Step& s, bool side_by_side) {
  Name y = s.x();
  for (const Name& x : std::span(s.inputs).subspan(1))
    y = side_by_side ? s.op("Concat", {y, x}, {{"axis", -1}}) : s.op("Add", {y, x});
  return y;
}

Name translate(const Step& s) {
  const std::string_view kind = s.node.layer->kind();
  if (kind == "dense") return affine(s, s.x(), 0);
  if (kind == "sigmoid") return s.op("Sigmoid", {s.x()});
  if (kind == "tanh") return s.op("Tanh", {s.x()});
  if (kind == "relu") return s.op("Relu", {s.x()});
  if (kind == "gelu") return gelu(s);
  if (kind == "softmax") return s.op("Softmax", {s.x()});
  if (kind == "dropout") return s.x();
  if (kind == "batchnorm") return batch_norm(s);
  if (kind == "layernorm")
    return s.op("LayerNormalization", {s.x(), s.weight(0), s.weight(1)}, {epsilon(s)});
  if (kind == "elman") return recurrent(s, "RNN", {0});
  if (kind == "lstm") return recurrent(s, "LSTM", {0, 3, 1, 2});  // Input, output, forget, cell.
  if (kind == "gru") return recurrent(s, "GRU", {1, 0, 2});       // Update, reset, new.
  if (kind == "conv") return convolution(s);
  if (kind == "maxpool") return pool(s, "MaxPool");
  if (kind == "avgpool") return pool(s, "AveragePool");
  if (kind == "globalmax") return global_pool(s, "ReduceMax");
  if (kind == "globalavg") return global_pool(s, "ReduceMean");
  if (kind == "last_step") return s.op("Gather", {s.x(), s.op.integer(-1)}, {{"axis", 1}});
  if (kind == "embedding") return embedding(s);
  if (kind == "projected_embedding") return affine(s, embedding(s), 1);
  if (kind == "attention") return attention(s);
  if (kind == "flatten") return s.op("Flatten", {s.x()});
  if (kind == "unflatten")
    return s.op("Reshape",
                {s.x(), s.op.integers({0, -1, whole(s.shape().back()) / s.count("steps")})});
  if (kind == "concatenate" || kind == "add") return merge(s, kind == "concatenate");
  if (kind == "scatter") return scatter(s);
  fail("only built-in layers can be written as ONNX");
}

Name scaled(OnnxGraph& op, const Name& x, const Scaler& scaler) {
  if (scaler.empty()) return x;
  op.scope = "scaler";
  const Shape channels = {scaler.mean.size()};
  return op("Div", {op("Sub", {x, op.constant(channels, scaler.mean)}),
                    op.constant(channels, scaler.deviation)});
}

}  // namespace

std::string to_onnx(const Model& model) {
  const Graph& graph = model.graph();
  const Json description = describe(graph);
  OnnxGraph op;
  std::vector<Name> values;
  for (Graph::Value value = 0; value < graph.input_count(); ++value) {
    const std::string number = graph.input_count() > 1 ? cat(value) : "";
    values.push_back(op.input("input" + number, graph.shape(value), "time" + number));
  }
  values[0] = scaled(op, values[0], model.scaler);
  for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
    const Graph::Node& node = graph.nodes()[n];
    Step step{op, model, node, description["layers"].items()[n]["settings"]};
    for (const Graph::Value input : node.inputs) step.inputs.push_back(values[input]);
    op.scope = cat(n, '.', node.layer->kind());
    values.push_back(at_place(graph.place_of(n), [&] { return translate(step); }));
  }
  op.output("output", values.back(), model.output_shape(), "output_time");
  return op.file(model.info);
}

}  // namespace neuma::nn
