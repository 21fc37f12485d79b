// The kernels of narrow_training.cpp. A line is one channel's values over time.
#pragma once

#include <cstddef>

namespace neuma::nn {

struct Lines {
  const float* const* line;
  std::size_t count;
};

/// y[o][t] = start[o][t] + the sum over r of w[r][o] x[r][t], for each t below `time`.
struct LineProduct {
  float* y;
  const float* start;               // Null for zeros.
  std::size_t outputs, step, time;  // The lines of y, and of start, lie `step` apart.
  const float* w;
  Lines x;
};

struct LineKernels {
  /// `correlate` has a 4 x 4 block of sums, row-major, for each four lines of a and four of b.
  static constexpr std::size_t block = 4;

  void (*multiply)(const LineProduct& product);
  /// Adds, for each pair of lines, the sum of a[i][t] b[j][t] over each t below `time`.
  void (*correlate)(float* blocks, Lines a, Lines b, std::size_t time);
};

}  // namespace neuma::nn
