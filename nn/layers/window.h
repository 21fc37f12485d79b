// A window that slides along time, for convolution and pooling.
#pragma once

#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/pass.h>

namespace neuma::nn {

enum class Padding {
  same,   // Zeros on both sides, so that each step has an output.
  valid,  // None: only whole windows have outputs.
  causal  // Zeros before the start, so that each step has an output and sees no later step.
};

/// Output t reads the steps t stride + k dilation - lead, for each tap k below `width`.
struct Window {
  std::size_t width = 1, stride = 1, dilation = 1;
  Padding padding = Padding::valid;

  std::size_t span() const { return (width - 1) * dilation + 1; }
  std::size_t lead() const {
    return padding == Padding::same     ? (span() - 1) / 2
           : padding == Padding::causal ? span() - 1
                                        : 0;
  }
  std::size_t output_time(std::size_t time) const {
    if (padding != Padding::valid) return divide_up(time, stride);
    return time < span() ? 0 : (time - span()) / stride + 1;
  }

  /// The step of sample b in `x` under tap k of output t, or null where that is padding.
  float* tap(const Values& x, std::size_t b, std::size_t t, std::size_t k) const {
    const std::size_t step = t * stride + k * dilation;
    return step < lead() || step - lead() >= x.length(b) ? nullptr : x.at(b, step - lead());
  }

  /// A stream keeps its last `span()` steps in a ring. The window then ends at the newest.
  void remember(const Pass& pass) const {
    const std::size_t channels = pass.input().channels;
    if (pass.state != nullptr)
      copy(pass.state + pass.position % span() * channels, pass.input().data, channels);
  }
  const float* tap(const Pass& pass, std::size_t b, std::size_t t, std::size_t k) const {
    if (pass.state == nullptr) return tap(pass.input(), b, t, k);
    return pass.state + (pass.position + 1 + k * dilation) % span() * pass.input().channels;
  }
};

/// Calls `visit(b)` for each sample of `x`.
template <class Visit>
void for_samples(const Values& x, const Visit& visit) {
  parallel_ranges(x.batch, task_floats / (x.time * x.channels + 1) + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t b = begin; b < end; ++b) visit(b);
                  });
}

}  // namespace neuma::nn
