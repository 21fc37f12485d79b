// Copies a block of a matrix, or of its transpose, into panels.
#pragma once

#include <neuma/nn/kernels/gemm_elements.h>
#include <neuma/nn/kernels/matrix.h>

namespace neuma::nn {
namespace {

/// Writes the transpose of a square of 16 x 16.
NEUMA_INLINE void transpose_square(float* to, const float* from, size_t row_step) {
  for (size_t n = 0; n < size_t{parts} * parts; ++n) {
    const size_t i = n / parts * width;
    const size_t j = n % parts * width;
    Register square[width];
    NEUMA_UNROLL for (size_t r = 0; r < width; ++r) {
      square[r] = *reinterpret_cast<const Unaligned*>(from + (i + r) * row_step + j);
    }
    transpose(square);
    NEUMA_UNROLL for (size_t r = 0; r < width; ++r) {
      *reinterpret_cast<Unaligned*>(to + (j + r) * lanes + i) = square[r];
    }
  }
}

void pack_block(float* to, const ConstMatrix& source, bool transposed) {
  const ConstMatrix from = source;
  if (!transposed) {
    const Matrix target = packed(to, from.rows, from.columns);
    for (size_t i = 0; i < from.rows; ++i) {
      for_lanes(from.columns,
                [&](size_t j, size_t n) { store(target.at(i, j), load(from.at(i, j), n)); });
    }
    return;
  }
  const Matrix target = packed(to, from.columns, from.rows);
  for (size_t j = 0; j < from.columns; j += lanes) {
    const size_t columns = smaller(from.columns - j, lanes);
    for (size_t i = 0; i < from.rows; i += lanes) {
      // A square at an edge goes by way of padded copies.
      const bool whole = columns == lanes && i + lanes <= from.rows;
      alignas(64) float edge[2][lanes * lanes];
      for (size_t r = 0; !whole && r < lanes; ++r) {
        store(edge[0] + r * lanes, i + r < from.rows ? load(from.at(i + r, j), columns) : 0.0F);
      }
      transpose_square(whole ? target.at(j, i) : edge[1], whole ? from.at(i, j) : edge[0],
                       whole ? from.row_step : lanes);
      if (!whole) __builtin_memcpy(target.at(j, i), edge[1], columns * lanes * sizeof(float));
    }
  }
}

}  // namespace
}  // namespace neuma::nn
