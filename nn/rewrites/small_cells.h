// A small LSTM or GRU that takes many steps of one sequence in one call.
#pragma once

#include <cstddef>

namespace neuma::nn {

inline constexpr std::size_t most_cell_units = 64;

struct CellRun {
  /// For each 16 units, rows of [gates, 16]: b, W by input, c, and U by unit, up to an even number.
  /// Those of a gate that takes a sigmoid are halved.
  const float* weights;
  /// If not null, y is one weighted sum of h. These are its `most_cell_units` weights and its bias.
  const float* head;
  std::size_t inputs, units, steps;
  const float* x;
  float* y;
  float *h, *c;  // Padded with zeros to whole vectors.
};

struct SmallCellKernels {
  void (*lstm)(const CellRun& run);
  void (*gru)(const CellRun& run);
};

}  // namespace neuma::nn
