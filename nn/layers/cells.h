// The settings of a recurrent layer, and one step of one sequence through its cell.
#pragma once

#include <cstddef>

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
  /// If above zero, the gradient is cut off every so many steps. The state goes on.
  std::size_t truncate = 0;
  /// The input is x W + b itself, so the layer has no W and b. For symbols, an embedding as wide as
  /// the gates gives that without a product. One direction only.
  bool projected = false;
};

struct Recurrence : RecurrentOptions {
  Cell cell;
  std::size_t units;

  std::size_t directions() const { return direction == Direction::both ? 2 : 1; }
  std::size_t gate_units() const {
    return units * (cell == Cell::elman ? 1 : cell == Cell::gru ? 3 : 4);
  }
  /// What a step notes for the backward pass, beside its gates.
  std::size_t note_units() const {
    return units * (cell == Cell::elman ? 0 : cell == Cell::gru ? 3 : 2);
  }
};

struct CellStep {
  std::size_t units;
  float* gates;  // Forward: x W + b in, the gates out. Backward: the gradient of x W + b out.
  float* notes;  // Null in inference. Backward, a GRU leaves the gradient of h U + c here.
  float* h;      // The state, or its gradient: before the step in, after it out.
  float* c;      // The same for an LSTM's memory.
};

struct CellKernels {
  /// `recurrent` is h U + c.
  void (*forward[3])(CellStep step, const float* recurrent);
  /// Leaves in `h` the part of its gradient that does not pass through U.
  void (*backward[3])(CellStep step);
};

}  // namespace neuma::nn
