#include <neuma/base/error.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/convolution_forward.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/winograd.h>

#include <algorithm>

namespace neuma::nn {

Shape windowed_shape(const Window& window, const Shape& input, std::size_t channels) {
  check_size("width", window.width);
  check_size("stride", window.stride);
  check_size("dilation", window.dilation);
  check_size("the window's span", window.span());
  if (input[0] == any_length) return {any_length, channels};
  if (window.output_time(input[0]) == 0)
    fail("a window of ", window.span(), " steps does not fit the shape ", input.text());
  return {window.output_time(input[0]), channels};
}

void Conv1d::fields(Fields& fields) {
  fields.count("filters", filters_);
  fields.count("width", window_.width);
  fields.count("stride", window_.stride);
  fields.count("dilation", window_.dilation);
  fields.choice("padding", window_.padding, {"same", "valid", "causal"});
}

Shape Conv1d::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  check_size("filters", filters_);
  const Shape output = windowed_shape(window_, one_sequence(inputs), filters_);
  declare_affine(parameters, "", {filters_, inputs[0].back(), window_.width});
  return output;
}

Needs Conv1d::needs(const Pass& pass) const {
  const std::size_t windows =
      Shape{pass.output.rows(), window_.width, pass.input().channels}.elements();
  const Needs other = winograd_needs(pass, window_);
  return {.saved = std::max(windows, other.saved),
          .scratch = std::max(windows, other.scratch),
          .state = window_.span() * pass.input().channels};
}

void Conv1d::forward(const Pass& pass) const {
  if (winograd_pays(pass, window_)) return pass.kernels->winograd->forward(pass, window_);
  convolution_forward(pass, window_);
}

void Conv1d::backward(const Pass& pass, Backward& gradients) const {
  if (winograd_pays(pass, window_))
    return pass.kernels->winograd->backward(pass, window_, gradients);
  const Values& dx = gradients.input();
  const Values& dy = gradients.output;
  const Matrix d_windows =
      window_rows(dx.data != nullptr ? gradients.scratch : nullptr, pass, window_);
  affine_backward(pass, gradients, 0, window_rows(pass.saved, pass, window_), dy.matrix(),
                  d_windows.data);
  if (dx.data == nullptr) return;

  // Each step gathers its gradient from all the windows that it was in.
  for_samples(dx, [&](std::size_t b) {
    clear(dx.at(b, 0), dx.time * dx.channels);
    for (std::size_t t = 0; t < dy.length(b); ++t) {
      for (std::size_t k = 0; k < window_.width; ++k) {
        const float* const part = d_windows.row(b * dy.time + t) + k * dx.channels;
        if (float* const sum = window_.tap(dx, b, t, k)) add(sum, sum, part, dx.channels);
      }
    }
  });
}

}  // namespace neuma::nn
