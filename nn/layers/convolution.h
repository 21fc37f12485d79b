#pragma once

#include <neuma/nn/layers/window.h>

namespace neuma::nn {

struct ConvolutionOptions {
  Integers stride = 1, dilation = 1;
  /// Along the height, `causal` pads as `same` does.
  Padding padding = Padding::same;
  /// Each group of filters sees its own share of the channels. One for each channel is "depthwise".
  std::size_t groups = 1;
};

/// y[t] = b + sum over taps k of x[t stride + k dilation - pad_before] W[k], along one axis or two.
class Convolution : public Operation {
 public:
  struct Settings {
    Dimensions dimensions;
    bool transposed;
    std::size_t filters;
    Integers width, stride, dilation;
    Padding padding;
    std::size_t groups;

    Window window(std::size_t axis) const;
  } settings;

  Convolution(Dimensions dimensions, bool transposed, std::size_t filters, const Integers& width,
              const ConvolutionOptions& o)
      : settings{dimensions, transposed, filters,   width,
                 o.stride,   o.dilation, o.padding, o.groups} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override;
  Needs needs(const Pass& pass) const override;
  bool is_causal() const override;
  bool takes_blocks(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return settings.groups == 1 && !settings.transposed; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

template <Dimensions dimensions, bool transposed>
struct ConvolutionOf : Convolution {
  ConvolutionOf(std::size_t filters, const Integers& width, const ConvolutionOptions& options = {})
      : Convolution(dimensions, transposed, filters, width, options) {}
};

using Conv1d = ConvolutionOf<Dimensions::one, false>;
using Conv2d = ConvolutionOf<Dimensions::two, false>;
/// Each step becomes `stride` steps. With `valid`, the tail of the last window follows them.
using ConvTranspose1d = ConvolutionOf<Dimensions::one, true>;
using ConvTranspose2d = ConvolutionOf<Dimensions::two, true>;

}  // namespace neuma::nn
