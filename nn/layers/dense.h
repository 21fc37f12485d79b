#pragma once

#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/int8.h>
#include <neuma/nn/layer.h>

namespace neuma::nn {

/// y = x W + b, where `weights` starts with W and b. Inlined, it lets a firmware's linker drop the
/// product that it does not need.
[[gnu::always_inline]] inline void affine(Matrix y, ConstMatrix x, Weights weights) {
  if (weights.int8) return multiply_int8(y, x, weights[0], weights[1]);
  if (weights.half) return multiply_by_halves(y, x, weights[0], every_row(weights[1]));
  multiply(y, x, packed(weights[0], x.columns, y.columns), every_row(weights[1]));
}

/// y = x W + b, over the channels.
class Dense : public Operation {
 public:
  struct Settings {
    std::size_t units;
  } settings;

  explicit Dense(std::size_t units) : settings{units} {}

  std::string_view kind() const override { return "dense"; }
  void fields(Fields& fields) override { fields.count("units", settings.units); }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  [[gnu::always_inline]] static void run(const Pass& pass, const Settings& /*s*/) {
    affine(pass.output.matrix(), pass.input().matrix(), pass.weights);
  }
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// Declares the matrix and the bias of y = x W + b, as `prefix`weight and `prefix`bias.
void declare_affine(std::vector<Parameter>& parameters, std::string_view prefix,
                    const Shape& shape);
/// The backward pass of `affine`, whose matrix is the layer's parameter `n`. `dx` may be null.
void affine_backward(const Pass& pass, Backward& gradients, std::size_t n, ConstMatrix x,
                     ConstMatrix dy, float* dx);

}  // namespace neuma::nn
