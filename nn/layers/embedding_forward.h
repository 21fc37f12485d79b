#pragma once

#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layers/dense_forward.h>

namespace neuma::nn {

/// In each row, y = table[x[0]] + table[x[1]] + ...
inline void look_up(Matrix y, ConstMatrix x, ConstMatrix table) {
  parallel_ranges(y.rows, task_floats / y.columns + 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      clear(y.row(i), y.columns);
      for (const float symbol : std::span(x.row(i), x.columns)) {
        if (!(symbol >= 0 && symbol < static_cast<float>(table.rows))) continue;
        add(y.row(i), y.row(i), table.row(static_cast<std::size_t>(symbol)), y.columns);
      }
    }
  });
}

inline void embedding_forward(const Pass& pass, std::size_t symbols) {
  look_up(pass.output.matrix(), pass.input().matrix(),
          row_major(pass.weights[0], symbols, pass.output.channels));
}

/// The weights are: E, W, b. Both orders of work give the same bits.
inline void projected_embedding_forward(const Pass& pass, std::size_t symbols, std::size_t width) {
  const Matrix y = pass.output.matrix();
  const ConstMatrix table = row_major(pass.weights[0], symbols, width);
  if (y.rows > symbols) {
    const Matrix projected = row_major(pass.saved, symbols, y.columns);
    affine(projected, table, pass.weights + 1);
    look_up(y, pass.input().matrix(), projected);
  } else {
    const Matrix vectors = row_major(pass.saved, y.rows, width);
    look_up(vectors, pass.input().matrix(), table);
    affine(y, vectors, pass.weights + 1);
  }
}

}  // namespace neuma::nn
