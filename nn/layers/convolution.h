#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/layers/window.h>

namespace neuma::nn {

struct ConvolutionOptions {
  std::size_t stride = 1, dilation = 1;
  Padding padding = Padding::same;
};

/// y[t] = b + sum over taps k of x[t stride + k dilation - lead] W[k]
class Conv1d : public Layer {
 public:
  Conv1d(std::size_t filters, std::size_t width, const ConvolutionOptions& options = {})
      : filters_(filters), window_{width, options.stride, options.dilation, options.padding} {}

  std::string_view kind() const override { return "conv"; }
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override { return window_.output_time(time); }
  Needs needs(const Pass& pass) const override;
  bool is_causal() const override { return window_.padding != Padding::same || window_.width == 1; }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  std::size_t filters_;
  Window window_;
};

/// Checks a window against its input, and gives the shape of its output.
Shape windowed_shape(const Window& window, const Shape& input, std::size_t channels);

}  // namespace neuma::nn
