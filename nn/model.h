#pragma once

#include <neuma/nn/graph.h>
#include <neuma/nn/predictor.h>

namespace neuma::nn {

/// A network: a graph and its weights. `predict` scores a tensor; `Session` and `Stream` run it
/// without allocating; `Trainer` changes its weights.
class Model final : public Predictor {
 public:
  /// The seed decides the initial weights.
  Model(const Shape& input, const Layers& layers, std::uint64_t seed = 1);
  explicit Model(Graph graph, std::uint64_t seed = 1);
  /// With given weights, in PyTorch's layouts. A missing, spare or mis-shaped array is an error.
  Model(Graph graph, const Arrays& weights);

  /// Saved beside the weights by `save`: labels, feature settings and the like.
  Json info = Json::object();
  /// Whether sessions, streams and trainers that are made from now on apply nn/rewrites/.
  bool rewrites = true;

  void save(const std::string& path) const;
  /// The first network of a model file. `custom` has a specimen of each of the user's own layers.
  static Model load(const std::string& path, const Layers& custom = {});

  const Graph& graph() const { return graph_; }
  Shape input_shape() const override { return graph_.shape(0); }
  Shape output_shape() const { return graph_.shape(graph_.value_count() - 1); }
  /// The number of weights, buffers included.
  std::size_t parameter_count() const;
  /// A table of the layers, their output shapes and their numbers of weights.
  std::string summary() const;

  /// All weights, as they lie in memory. To be changed, they are first widened.
  std::span<float> weights() {
    widen();
    ++revision_;
    return weights_;
  }
  std::span<const float> weights() const { return weights_; }
  /// Counts the times that the weights were handed out to be changed.
  std::uint64_t revision() const { return revision_; }
  /// The weights by name, as floats in PyTorch's layouts.
  Arrays arrays() const;
  /// A copy whose matrices are quantized to 8 bits: a quarter of the size, and faster to run.
  Model with_int8() const;
  /// Rounds the matrices to 16-bit floats and holds them so, which makes single steps faster. Those
  /// of a half-precision file are held so from the start. Sessions and streams follow.
  void narrow();
  /// Holds them as floats again, as training needs. No answer changes.
  void widen();

  Part to_part() const override;
  Tensor self_test() const override;

 private:
  Tensor compute(const Tensor& x) const override;
  void hold_matrices_as(Parameter::Kind kind);

  Graph graph_;
  PagedFloats weights_;
  std::uint64_t revision_ = 0;
};

}  // namespace neuma::nn
