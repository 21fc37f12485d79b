#pragma once

#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/pass.h>

namespace neuma::nn {

/// Fills `sum` with the runs of `terms`: y from x or, `backward`, dx from dy.
inline void add_runs(const Pass& pass, Matrix sum, ConstMatrix terms, bool backward) {
  const Matrix runs = pass.inputs[1].matrix();
  const auto x_size = static_cast<float>(pass.input().channels);
  const auto y_size = static_cast<float>(pass.output.channels);
  parallel_ranges(sum.rows, task_floats / sum.columns + 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      clear(sum.row(row), sum.columns);
      for (const float* run = runs.row(row); run < runs.row(row) + runs.columns; run += 3) {
        const float to = run[0], from = run[1], count = run[2];
        if (!(count >= 1 && to >= 0 && from >= 0 && to + count <= y_size && from + count <= x_size))
          break;
        float* const a = sum.row(row) + static_cast<int>(backward ? from : to);
        const float* const b = terms.row(row) + static_cast<int>(backward ? to : from);
        if (count == 1) {
          *a += *b;
        } else {
          add(a, a, b, static_cast<std::size_t>(count));
        }
      }
    }
  });
}

inline void scatter_forward(const Pass& pass) {
  add_runs(pass, pass.output.matrix(), pass.input().matrix(), false);
}

}  // namespace neuma::nn
