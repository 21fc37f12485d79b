#include <neuma/base/error.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/convolution_forward.h>
#include <neuma/nn/layers/dense.h>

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
  return {.saved = windows, .scratch = windows, .state = window_.span() * pass.input().channels};
}

void Conv1d::forward(const Pass& pass) const { convolution_forward(pass, window_); }

void Conv1d::backward(const Pass& pass, Backward& gradients) const {
  const Values& dx = gradients.input();
  const Values& dy = gradients.output;
  const Matrix d_windows =
      window_rows(dx.data != nullptr ? gradients.scratch : nullptr, pass, window_);
  affine_backward(pass, gradients, 0, window_rows(pass.saved, pass, window_), dy.matrix(),
                  d_windows.data);
  if (dx.data == nullptr) return;

  // Each step gathers its gradient from all the windows that it was in.
  parallel_ranges(dx.batch, task_floats / (dy.time * d_windows.columns + 1) + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t b = begin; b < end; ++b) {
                      clear(dx.at(b, 0), dx.time * dx.channels);
                      for (std::size_t t = 0; t < dy.length(b); ++t) {
                        for (std::size_t k = 0; k < window_.width; ++k) {
                          float* const sum = window_.tap(dx, b, t, k);
                          if (sum != nullptr)
                            add(sum, sum, d_windows.row(b * dy.time + t) + k * dx.channels,
                                dx.channels);
                        }
                      }
                    }
                  });
}

}  // namespace neuma::nn
