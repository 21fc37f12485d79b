#pragma once

#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layers/dense_forward.h>
#include <neuma/nn/layers/window.h>

namespace neuma::nn {

/// With the taps of each window laid side by side in a row, a convolution is a dense layer.
inline Matrix window_rows(float* memory, const Pass& pass, const Window& window) {
  return row_major(memory, pass.output.rows(), window.width * pass.input().channels);
}

inline void convolution_forward(const Pass& pass, const Window& window) {
  const Values& y = pass.output;
  const std::size_t channels = pass.input().channels;
  const Matrix windows = window_rows(pass.saved, pass, window);
  window.remember(pass);
  parallel_ranges(windows.rows, task_floats / windows.columns + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t i = begin; i < end; ++i) {
                      for (std::size_t k = 0; k < window.width; ++k) {
                        const float* const x = window.tap(pass, i / y.time, i % y.time, k);
                        float* const to = windows.row(i) + k * channels;
                        x != nullptr ? copy(to, x, channels) : clear(to, channels);
                      }
                    }
                  });
  affine(y.matrix(), windows, pass.weights);
}

}  // namespace neuma::nn
