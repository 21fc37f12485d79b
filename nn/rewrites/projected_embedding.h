#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// y = E[x] W + b for one symbol a step: `Embedding(symbols, width)` and `Dense(units)` in one. It
/// projects each symbol once, rather than each step, which is faster where steps outnumber symbols.
/// The engine puts it in wherever it pays.
class ProjectedEmbedding : public Operation {
 public:
  struct Settings {
    std::size_t symbols, width, units;
  } settings;

  ProjectedEmbedding(std::size_t symbols, std::size_t width, std::size_t units)
      : settings{symbols, width, units} {}

  std::string_view kind() const override { return "projected_embedding"; }
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool takes_int8() const override { return true; }
  bool takes_symbols() const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
