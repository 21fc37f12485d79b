// The settings of a recurrent layer, and one step through its cell.
#pragma once

#include <cstddef>
#include <cstdint>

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

/// Where an array holds one step of each sequence of a block.
struct StepRows {
  float* data = nullptr;
  std::size_t sequence_step = 0;
  std::ptrdiff_t next = 0;  // The distance to the step that is taken next.
};

/// One step of a block of sequences. Arrays that a pass does without are null.
struct CellStep {
  std::size_t units, sequences, t;
  const std::uint32_t* lengths;  // If not null, a sequence sits out the steps past its length.
  StepRows p, q;                 // x W + b and h U + c. Backward: their gradients.
  StepRows y;                    // The output. Backward: its gradient.
  StepRows gates, notes, seen;   // Kept for the backward pass. `seen` is the h of h U.
  // The state before the step in, and after it out; backward, its gradient. `c` is an LSTM's
  // memory. These rows, and q's going forward, are padded to whole vectors.
  StepRows h, c, masked_h;
};

/// By `Cell`.
struct CellKernels {
  void (*forward[3])(const CellStep& step);
};

struct CellGradientKernels {
  /// Leaves in `h` the part of its gradient that does not pass through U.
  void (*backward[3])(const CellStep& step);
};

}  // namespace neuma::nn
