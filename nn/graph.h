#pragma once

#include <neuma/nn/layer.h>

#include <optional>

namespace neuma::nn {

/// Layers and the values between them. The last value added is the output. Shapes are checked as
/// the graph grows.
///
///     Graph graph;
///     const Graph::Value x = graph.input({any_length, 64});
///     const Graph::Value branch = graph.chain({LayerNorm(), Attention(4)}, x);
///     graph.add(Add(), {x, branch});
class Graph {
 public:
  /// The number of an input or of a layer's output. Inputs come first.
  using Value = std::size_t;

  struct Node {
    AnyLayer layer;
    std::vector<Value> inputs;
    std::size_t owner;  // The node whose weights it uses: itself, unless it shares them.
    std::size_t first_parameter, parameter_count;
    /// For a sequence, the place in `inputs` of the one whose time it follows, if there is one.
    std::optional<std::size_t> time_input;
    bool int8 = false;  // Whether its matrices are quantized to 8 bits.
    bool half = false;  // Whether they are held as 16-bit floats.
  };

  Graph() = default;
  /// Layers in a row, on one input.
  Graph(const Shape& input_shape, const Layers& layers);

  /// `shape` is that of one sample: [channels] or [time, ..., channels]; time may be `any_length`.
  Value input(const Shape& shape);
  Value add(AnyLayer layer, std::vector<Value> inputs);
  Value chain(const Layers& layers, Value input);
  /// Applies the layer that made `earlier` to other inputs, with the same weights.
  Value share(Value earlier, std::vector<Value> inputs);
  /// The finished graph with 8-bit matrices, which a model rounds its weights to. It cannot train.
  Graph with_int8() const;
  bool is_int8() const;
  /// For `Model`: how the matrices of layers that take int8 lie in memory.
  void hold_matrices_as(Parameter::Kind kind);
  bool has_halves() const;

  std::size_t input_count() const { return shapes_.size() - nodes_.size(); }
  std::size_t value_count() const { return shapes_.size(); }
  const Shape& shape(Value value) const { return shapes_[value]; }
  /// Node n makes value `input_count() + n`.
  const std::vector<Node>& nodes() const { return nodes_; }
  /// Named as in PyTorch's Sequential: "0.weight".
  const std::vector<Parameter>& parameters() const { return parameters_; }
  /// Where a parameter starts among a model's weights, and the size of them all.
  std::size_t offset(std::size_t parameter) const { return offsets_[parameter]; }
  std::size_t stored_size() const { return offsets_.back(); }
  /// The steps of the output, for inputs of `time` steps; 1 if it is not a sequence.
  std::size_t output_time(std::size_t time) const { return time_of(value_count() - 1, time); }
  /// The most steps that a stream completes in any block of `time` steps.
  std::size_t most_output_time(std::size_t time) const;
  /// The first node that needs later steps of a sequence, and so keeps the graph from streaming.
  std::optional<std::size_t> first_look_ahead() const;
  /// "layer 3 (dense)", counting from 1.
  std::string place_of(std::size_t node) const;

 private:
  Value append(AnyLayer layer, std::vector<Value> inputs, std::optional<std::size_t> owner);
  std::size_t time_of(Value value, std::size_t time) const;

  std::vector<Shape> shapes_;
  std::vector<Node> nodes_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> offsets_ = {0};
};

}  // namespace neuma::nn
