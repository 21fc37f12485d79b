// Recurrent layers, with PyTorch's equations, gate orders and weights (see cells.simd.cpp). The
// state starts at zero. To stack them, list several.
#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/layers/cells.h>

namespace neuma::nn {

class Recurrent : public Layer {
 public:
  Recurrent(Cell cell, std::size_t units, const RecurrentOptions& options)
      : recurrence_{options, cell, units} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool is_causal() const override { return recurrence_.direction == Direction::forward; }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  Recurrence recurrence_;
};

/// Elman, "Finding Structure in Time".
struct Elman : Recurrent {
  explicit Elman(std::size_t units, const RecurrentOptions& options = {})
      : Recurrent(Cell::elman, units, options) {}
};

/// Hochreiter and Schmidhuber, "Long Short-Term Memory", with a forget gate.
struct Lstm : Recurrent {
  explicit Lstm(std::size_t units, const RecurrentOptions& options = {})
      : Recurrent(Cell::lstm, units, options) {}
};

/// Cho and others, "Learning Phrase Representations using RNN Encoder-Decoder".
struct Gru : Recurrent {
  explicit Gru(std::size_t units, const RecurrentOptions& options = {})
      : Recurrent(Cell::gru, units, options) {}
};

}  // namespace neuma::nn
