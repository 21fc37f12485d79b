// What nn/quantization.h puts in place of layers that can run on 8-bit activations.
#pragma once

#include <neuma/nn/kernels/quantized.h>
#include <neuma/nn/layers/window.h>

#include <optional>

namespace neuma::nn {

/// y = weight S + bias for each channel, where S is an exact sum of bytes (kernels/quantized.h).
/// Scales, zero points and batch norms are all in the weights. A value in bytes has four channels
/// in the room of each float, so its shape is [..., channels / 4].
class Quantized final : public Layer {
 public:
  enum class Operation {
    input,  // S is a float.
    add,    // Of one input or two, each times its share.
    global_max,
    global_average,
    max_pool,
    average_pool,
    depthwise,
    /// A dense layer is one of width 1. In two dimensions, [time, height] is one channel.
    convolution
  };

  struct Settings {
    Operation operation;
    std::size_t channels = 0, filters = 0;  // In and out.
    std::size_t zero_point = 0;             // The byte that stands for zero in the input.
    Stored output = Stored::bytes;
    Integers shares = 1;
    Dimensions dimensions = Dimensions::one;
    Integers width = 1, stride = 1, dilation = 1;
    Padding padding = Padding::valid;

    Window window(std::size_t axis) const;
  } settings;

  explicit Quantized(const Settings& s) : settings(s) {}
  /// The operation whose `kind` that is.
  static std::optional<Operation> operation_named(std::string_view kind);

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override;
  Needs needs(const Pass& pass) const override;
  bool is_causal() const override;
  bool takes_blocks(bool /*training*/) const override { return true; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  /// Inlined, it lets a firmware's linker drop the operations that the model lacks.
  [[gnu::always_inline]] static void run(const Pass& pass, const Settings& s) {
    switch (s.operation) {
      case Operation::input: return quantize(pass, s);
      case Operation::add: return add(pass, s);
      case Operation::global_max:
      case Operation::global_average: return pool_all(pass, s);
      case Operation::max_pool: return slide(pass, s, largest_of_taps);
      case Operation::average_pool: return slide(pass, s, sum_of_taps);
      case Operation::depthwise: return slide(pass, s, filter_channels);
      case Operation::convolution: return slide(pass, s, nullptr);
    }
  }
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  static void quantize(const Pass& pass, const Settings& s);
  static void add(const Pass& pass, const Settings& s);
  static void pool_all(const Pass& pass, const Settings& s);
  /// Gives each window to `kernel` or, without one, to the product.
  static void slide(const Pass& pass, const Settings& s,
                    void (*kernel)(Results&, const Tap*, std::size_t));
};

}  // namespace neuma::nn
