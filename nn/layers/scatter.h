#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Adds channels of its first input to the outputs that its second input names, which may differ at
/// each step. A network can so score a choice by its relation to earlier ones, as in "the same
/// symbol again". The second input holds triples (to, from, count). Starting from y = 0, for each:
///
///     y[to + i] += x[from + i], for i below count
///
/// The list ends at the first triple that is empty or does not fit.
class Scatter : public Operation {
 public:
  struct Settings {
    std::size_t units;
  } settings;

  explicit Scatter(std::size_t units) : settings{units} {}

  std::string_view kind() const override { return "scatter"; }
  void fields(Fields& fields) override { fields.count("units", settings.units); }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
