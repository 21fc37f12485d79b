#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Looks up a vector for each symbol: a `Dense` layer on one-hot input, without the zeros. Each
/// input channel holds a symbol's number, or -1 for none; with several, their vectors are added.
class Embedding : public Layer {
 public:
  Embedding(std::size_t symbols, std::size_t units) : symbols_(symbols), units_(units) {}

  std::string_view kind() const override { return "embedding"; }
  void fields(Fields& fields) override;
  bool takes_symbols() const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  std::size_t symbols_, units_;
};

/// y = E[x] W + b for one symbol a step: `Embedding(symbols, width)` and `Dense(units)` in one. It
/// projects each symbol once, rather than each step, which is faster where steps outnumber symbols.
class ProjectedEmbedding : public Layer {
 public:
  ProjectedEmbedding(std::size_t symbols, std::size_t width, std::size_t units)
      : symbols_(symbols), width_(width), units_(units) {}

  std::string_view kind() const override { return "projected_embedding"; }
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool takes_int8() const override { return true; }
  bool takes_symbols() const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  std::size_t symbols_, width_, units_;
};

}  // namespace neuma::nn
