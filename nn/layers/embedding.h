#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Looks up a vector for each symbol: a `Dense` layer on one-hot input, without the zeros. Each
/// input channel holds a symbol's number, or -1 for none; with several, their vectors are added.
class Embedding : public Operation {
 public:
  struct Settings {
    std::size_t symbols, units;
  } settings;

  Embedding(std::size_t symbols, std::size_t units) : settings{symbols, units} {}

  std::string_view kind() const override { return "embedding"; }
  void fields(Fields& fields) override;
  bool takes_symbols() const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const;
};

void check_symbols(const Values& x, std::size_t symbols);
/// In each row, y = table[x[0]] + table[x[1]] + ...
void look_up(Matrix y, ConstMatrix x, ConstMatrix table);
/// Adds each row of dy to its symbols' rows of `table`. Symbols have no gradient themselves.
void look_up_backward(Matrix table, const Pass& pass, const Backward& gradients);

}  // namespace neuma::nn
