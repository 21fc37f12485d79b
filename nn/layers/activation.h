// Layers without weights that keep their input's shape.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// y = f(x), element by element. kernels/vector.simd.cpp has each f and its derivative.
class Activation : public Operation {
 public:
  struct Settings {
    Function function;
    float alpha = 0;
  } settings;

  explicit Activation(Function function, double alpha = 0)
      : settings{function, static_cast<float>(alpha)} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  bool works_in_place(bool training) const override {
    return !training || settings.function <= Function::relu;
  }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  [[gnu::always_inline]] static void run(const Pass& pass, const Settings& s) {
    activate(s.function, pass.output.data, pass.input().data, pass.output.size(), s.alpha);
    // Padding may lie outside a function's domain.
    if (s.function >= Function::exp) clear_padding(pass.output);
  }
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

template <Function function>
struct ActivationOf : Activation {
  ActivationOf() : Activation(function) {}
};

/// 1 / (1 + e^-x)
using Sigmoid = ActivationOf<Function::sigmoid>;
using Tanh = ActivationOf<Function::tanh>;
/// max(x, 0)
using Relu = ActivationOf<Function::relu>;
/// x P(X < x) for a standard normal X: Hendrycks and Gimpel, "Gaussian Error Linear Units".
using Gelu = ActivationOf<Function::gelu>;
/// x sigmoid(x)
using Silu = ActivationOf<Function::silu>;
/// It stays finite: at most e^88.
using Exp = ActivationOf<Function::exp>;
/// The natural logarithm. That of 0 is that of the smallest normal float, -87.3.
using Log = ActivationOf<Function::log>;
using Sqrt = ActivationOf<Function::sqrt>;
using Abs = ActivationOf<Function::abs>;
using Negate = ActivationOf<Function::negate>;

/// x where x > 0, else alpha x
struct LeakyRelu : Activation {
  explicit LeakyRelu(double alpha = 0.01) : Activation(Function::leaky_relu, alpha) {}
};

/// x where x > 0, else alpha (e^x - 1)
struct Elu : Activation {
  explicit Elu(double alpha = 1) : Activation(Function::elu, alpha) {}
};

/// e^x / sum(e^x), over the channels.
class Softmax : public Operation {
 public:
  std::string_view kind() const override { return "softmax"; }
  bool works_in_place(bool /*training*/) const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass);
  void forward(const Pass& pass) const override { run(pass); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// In training, zeroes each value with probability `rate` and divides the rest by 1 - rate.
class Dropout : public Operation {
 public:
  struct Settings {
    float rate;
  } settings;

  explicit Dropout(double rate) : settings{static_cast<float>(rate)} {}

  std::string_view kind() const override { return "dropout"; }
  void fields(Fields& fields) override { fields.real("rate", settings.rate); }
  bool works_in_place(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
