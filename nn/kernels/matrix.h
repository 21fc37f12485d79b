// Views of matrices, row-major or packed.
#pragma once

#include <cstddef>

namespace neuma::nn {

/// A packed matrix is cut into panels of 16 columns, each stored row after row, so that a product
/// reads it in one sweep. The last panel is padded with zeros.
inline constexpr std::size_t panel_width = 16;

/// Element (i, j) is at `data[i * row_step + j / 16 * panel_step + j % 16]`.
template <class Float>
struct MatrixOf {
  Float* data = nullptr;
  std::size_t rows = 0, columns = 0;
  std::size_t row_step = 0, panel_step = panel_width;
  bool is_packed = false;

  [[gnu::always_inline]] Float* at(std::size_t i, std::size_t j) const {
    return data + i * row_step + j / panel_width * panel_step + j % panel_width;
  }
  [[gnu::always_inline]] Float* row(std::size_t i) const { return data + i * row_step; }
  /// `count` rows from `first` on.
  [[gnu::always_inline]] MatrixOf some_rows(std::size_t first, std::size_t count) const {
    return {row(first), count, columns, row_step, panel_step, is_packed};
  }
  /// In a packed matrix, `first` must start a panel.
  [[gnu::always_inline]] MatrixOf some_columns(std::size_t first, std::size_t count) const {
    return {at(0, first), rows, count, row_step, panel_step, is_packed};
  }
  [[gnu::always_inline]] operator MatrixOf<const Float>() const {
    return {data, rows, columns, row_step, panel_step, is_packed};
  }
};

using Matrix = MatrixOf<float>;
using ConstMatrix = MatrixOf<const float>;

template <class Float>
[[gnu::always_inline]] inline MatrixOf<Float> row_major(Float* data, std::size_t rows,
                                                        std::size_t columns, std::size_t row_step) {
  return {data, rows, columns, row_step};
}

template <class Float>
[[gnu::always_inline]] inline MatrixOf<Float> row_major(Float* data, std::size_t rows,
                                                        std::size_t columns) {
  return {data, rows, columns, columns};
}

template <class Float>
[[gnu::always_inline]] inline MatrixOf<Float> packed(Float* data, std::size_t rows,
                                                     std::size_t columns) {
  return {data, rows, columns, panel_width, rows * panel_width, true};
}

/// One row, such as a bias, that stands for every row of a matrix.
[[gnu::always_inline]] inline ConstMatrix every_row(const float* row) { return {row}; }

[[gnu::always_inline]] inline constexpr std::size_t divide_up(std::size_t count, std::size_t size) {
  return (count + size - 1) / size;
}

[[gnu::always_inline]] inline constexpr std::size_t round_up(std::size_t count,
                                                             std::size_t multiple = panel_width) {
  return divide_up(count, multiple) * multiple;
}

/// The floats that a packed matrix takes.
[[gnu::always_inline]] inline constexpr std::size_t packed_size(std::size_t rows,
                                                                std::size_t columns) {
  return rows * round_up(columns);
}

}  // namespace neuma::nn
