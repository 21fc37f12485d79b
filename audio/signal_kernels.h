// The loops under signals.h.
#pragma once

#include <neuma/base/isa.h>

#include <cstddef>

namespace neuma::audio {

inline constexpr std::size_t dots_at_once = 16;

struct Band {
  std::size_t begin, end;
};

/// Sums run in 16 lanes on every instruction set. A result that is computed value by value may take
/// the place of an operand.
struct SignalKernels {
  float (*sum)(const float* x, std::size_t count);
  float (*dot)(const float* x, const float* y, std::size_t count);
  /// The sum of (x - middle)^2.
  float (*squares_about)(const float* x, float middle, std::size_t count);
  /// means[k] = the mean of x[i] y[k][i] for i from `first` up to `last`, for `dots_at_once` rows
  /// y.
  void (*mean_products)(float* means, const float* x, const float* const* y, std::size_t first,
                        std::size_t last);
  /// z = a x + b y + c
  void (*blend)(float* z, float a, const float* x, float b, const float* y, float c,
                std::size_t count);
  void (*multiply)(float* z, const float* x, const float* y, std::size_t count);
  /// x = x / sqrt((a + offset) (b + offset))
  void (*divide_by_root)(float* x, const float* a, const float* b, float offset, std::size_t count);
  /// y = max(x, least)
  void (*at_least)(float* y, const float* x, float least, std::size_t count);
  void (*fourth_root)(float* y, const float* x, std::size_t count);
  /// y[t] = the mean over c of x[c][t].
  void (*mean_channel)(float* y, const float* x, std::size_t channels, std::size_t length);
  /// y[t] = the mean over c of |x[c][t + 1] - x[c][t]|, for `length` steps t.
  void (*mean_movement)(float* y, const float* x, std::size_t channels, std::size_t length);
  /// y[i] = x[i] less the mean of x[i - reach] to x[i + reach], which must all exist.
  void (*subtract_neighbours)(float* y, const float* x, std::size_t reach, std::size_t count);
  /// y[k][t] = the sum over c of w[k][c] x[c][t], as one chain of fused multiply-adds.
  /// Row k of w is zero outside `bands[k]`.
  void (*mix)(float* y, const float* w, const Band* bands, const float* x, std::size_t outputs,
              std::size_t inputs, std::size_t length);
  /// y[j][i] = x[i * row_step + j]
  void (*transpose)(float* y, const float* x, std::size_t rows, std::size_t columns,
                    std::size_t row_step);
};

}  // namespace neuma::audio
