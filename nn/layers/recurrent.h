// Recurrent layers, with PyTorch's equations, gate orders and weights (see cells.simd.cpp). The
// state starts at zero, unless the layer is primed. To stack them, list several.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

enum class Cell { elman, lstm, gru };
/// `both` puts the channels of a forward and a reverse layer side by side.
enum class Direction { forward, reverse, both };
/// The state after each step, [time, units], or only after the last one read, [units].
enum class Steps { all, last };

struct RecurrentOptions {
  Direction direction = Direction::forward;
  Steps output = Steps::all;
  /// In training, the share of the state that the gates do not see: one mask for a whole sequence
  /// (Gal and Ghahramani, "A Theoretically Grounded Application of Dropout in Recurrent Neural
  /// Networks").
  float dropout = 0;
  /// If above zero, the gradient is cut off every so many steps (truncated backpropagation through
  /// time). The state goes on.
  std::size_t truncate = 0;
  /// The input is x W + b itself, so the layer has no W and b. One direction only.
  bool projected = false;
  /// The first h and c are a buffer among the weights, [2, units]. For an LSTM of one direction.
  bool primed = false;
};

class Recurrent : public Operation {
 public:
  struct Settings {
    Cell cell;
    std::size_t units;
    Direction direction;
    Steps output;
    float dropout;
    std::size_t truncate;
    bool projected;
    bool primed;

    std::size_t directions() const { return direction == Direction::both ? 2 : 1; }
    std::size_t gate_units() const {
      return units * (cell == Cell::elman ? 1 : cell == Cell::gru ? 3 : 4);
    }
  } settings;

  Recurrent(Cell cell, std::size_t units, const RecurrentOptions& o)
      : settings{cell, units, o.direction, o.output, o.dropout, o.truncate, o.projected, o.primed} {
  }

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool is_causal() const override { return settings.direction == Direction::forward; }
  bool takes_blocks(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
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
