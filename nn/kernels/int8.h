// Products with weights quantized to 8 bits. Column j of the matrix is scales[j] times whole
// numbers from -127 to 127. Each stretch of a row of x is likewise rounded to a step times 16-bit
// numbers, so that
//
//     y[j] = bias[j] + sum over the stretches of (step scales[j]) (sum over k of x'[k] w'[k][j]).
//
// The inner sum is exact in 32 bits and nothing is fused, so every CPU gives the same bits.
#pragma once

#include <neuma/nn/kernels/matrix.h>

#include <cstdint>

namespace neuma::nn {

/// The rows of a stretch: 512 x 127 x 32767 is just below 2^31.
inline constexpr std::size_t int8_stretch = 512;

/// In memory, the scales come first and then panels of 16 columns. Within a panel, each column's
/// weights of two rows lie side by side, because CPUs multiply and add such pairs in one
/// instruction. Padding is zero.
struct Int8Layout {
  std::size_t rows, columns;

  /// These count bytes.
  [[gnu::always_inline]] std::size_t panel_step() const { return round_up(rows, 2) * panel_width; }
  [[gnu::always_inline]] std::size_t place(std::size_t k, std::size_t j) const {
    return round_up(columns) * sizeof(float) + j / panel_width * panel_step() +
           k / 2 * 2 * panel_width + j % panel_width * 2 + k % 2;
  }
  /// The floats whose room it takes, a multiple of 16.
  std::size_t size() const { return round_up(place(0, round_up(columns)) / sizeof(float)); }
};

/// y = x W + bias, for row-major x and y. Many rows use this thread's workers, if any.
void multiply_int8(Matrix y, ConstMatrix x, const float* w, const float* bias);

struct Int8Kernels {
  void (*multiply)(const Matrix& y, const ConstMatrix& x, const float* w, const float* bias);
};

}  // namespace neuma::nn
