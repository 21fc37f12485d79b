// Layers without weights that keep their input's shape. Their forward functions are those of
// kernels/vector.h.
#pragma once

#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layer.h>

namespace neuma::nn {

/// y = f(x), element by element.
class Activation : public Layer {
 public:
  explicit Activation(Function function) : function_(function) {}

  std::string_view kind() const override;
  bool works_in_place(bool training) const override {
    return !training || function_ != Function::gelu;
  }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  Function function_;
};

/// 1 / (1 + e^-x)
struct Sigmoid : Activation {
  Sigmoid() : Activation(Function::sigmoid) {}
};

struct Tanh : Activation {
  Tanh() : Activation(Function::tanh) {}
};

/// max(x, 0)
struct Relu : Activation {
  Relu() : Activation(Function::relu) {}
};

/// x P(X < x) for a standard normal X: Hendrycks and Gimpel, "Gaussian Error Linear Units".
struct Gelu : Activation {
  Gelu() : Activation(Function::gelu) {}
};

/// e^x / sum(e^x), over the channels.
class Softmax : public Layer {
 public:
  std::string_view kind() const override { return "softmax"; }
  bool works_in_place(bool /*training*/) const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// In training, zeroes each value with probability `rate` and divides the rest by 1 - rate.
class Dropout : public Layer {
 public:
  explicit Dropout(double rate) : rate_(static_cast<float>(rate)) {}

  std::string_view kind() const override { return "dropout"; }
  void fields(Fields& fields) override { fields.real("rate", rate_); }
  bool works_in_place(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  float rate_;
};

}  // namespace neuma::nn
