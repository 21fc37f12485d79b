// One step through the cell of a recurrent layer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace neuma::nn {

/// Where an array holds one step of each sequence of a block.
struct StepRows {
  float* data = nullptr;
  std::size_t sequence_step = 0;
  std::ptrdiff_t next = 0;  // The distance to the step that is taken next.
};

/// One step of a block of sequences. Arrays that a pass does without are null.
struct CellStep {
  std::size_t units, sequences, t;
  const std::uint32_t* lengths;       // If not null, a sequence sits out the steps past its length.
  StepRows p, q;                      // x W + b and h U + c. Backward: their gradients.
  StepRows y;                         // The output. Backward: its gradient.
  StepRows gates, saved, previous_h;  // Kept for the backward pass. `previous_h` is the h of h U.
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
