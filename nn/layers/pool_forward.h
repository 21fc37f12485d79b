#pragma once

#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/window.h>

namespace neuma::nn {

enum class Pooling { max, average };

/// Pools steps one at a time. For the mean, y moves 1/(k + 1) of the way to step k, so that it is
/// right after every step. For the maximum, `source`, unless null, notes the step that gave it.
inline void pool_step(Pooling pooling, float* y, float* source, const float* x, std::uint64_t k,
                      std::size_t channels) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  if (k == 0) {
    copy(y, x, channels);
    if (source != nullptr) clear(source, channels);
  } else if (pooling == Pooling::max) {
    kernel.keep_larger(y, source, x, static_cast<float>(k), channels);
  } else {
    kernel.move_towards(y, x, 1 / static_cast<float>(k + 1), channels);
  }
}

/// Where a training pass notes the sources of the output at `y`.
inline float* sources_of(const Pass& pass, const float* y) {
  return pass.training ? pass.saved + (y - pass.output.data) : nullptr;
}

inline void pool_forward(const Pass& pass, Pooling pooling, const Window& window) {
  const Values& y = pass.output;
  window.remember(pass);
  for_samples(pass.input(), [&](std::size_t b) {
    for (std::size_t t = 0; t < y.length(b); ++t) {
      for (std::size_t k = 0; k < window.width; ++k) {
        pool_step(pooling, y.at(b, t), sources_of(pass, y.at(b, t)), window.tap(pass, b, t, k), k,
                  y.channels);
      }
    }
    clear(y.at(b, y.length(b)), (y.time - y.length(b)) * y.channels);
  });
}

inline void global_pool_forward(const Pass& pass, Pooling pooling) {
  const Values& x = pass.input();
  for_samples(x, [&](std::size_t b) {
    float* const y = pass.output.at(b, 0);
    float* const so_far = pass.state != nullptr ? pass.state : y;
    clear(y, x.channels);
    for (std::size_t t = 0; t < x.length(b); ++t) {
      pool_step(pooling, so_far, sources_of(pass, y), x.at(b, t), pass.position + t, x.channels);
    }
    copy(y, so_far, x.channels);
  });
}

}  // namespace neuma::nn
