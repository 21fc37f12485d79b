// The loops under signals.h.
#pragma once

#include <neuma/base/isa.h>

#include <cstddef>

namespace neuma::audio {

/// Sums run in 16 lanes on every instruction set.
struct SignalKernels {
  float (*sum)(const float* x, std::size_t count);
  float (*dot)(const float* x, const float* y, std::size_t count);
  /// z = a x + b y + c, where z may be x or y.
  void (*blend)(float* z, float a, const float* x, float b, const float* y, float c,
                std::size_t count);
  void (*multiply)(float* x, const float* y, std::size_t count);
  /// x = max(x, slope x): with a slope of 0 its positive part, with -1 its size.
  void (*rectify)(float* x, float slope, std::size_t count);
  void (*fourth_root)(float* x, std::size_t count);
  /// y[i] = x[i] less the mean of x[i - reach] to x[i + reach], which must all exist.
  void (*subtract_neighbours)(float* y, const float* x, std::size_t reach, std::size_t count);
  /// y[k][t] = the sum over c of w[k][c] x[c][t], as one chain of fused multiply-adds.
  void (*mix)(float* y, const float* w, const float* x, std::size_t outputs, std::size_t inputs,
              std::size_t length);
  /// y[j][i] = x[i * row_step + j]
  void (*transpose)(float* y, const float* x, std::size_t rows, std::size_t columns,
                    std::size_t row_step);
};

}  // namespace neuma::audio
