#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// y = x W + b, for each sample or each step of a sequence.
class Dense : public Layer {
 public:
  explicit Dense(std::size_t units) : units_(units) {}

  std::string_view kind() const override { return "dense"; }
  void fields(Fields& fields) override { fields.count("units", units_); }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  std::size_t units_;
};

/// Declares the matrix and the bias of y = x W + b, as `prefix`weight and `prefix`bias.
void declare_affine(std::vector<Parameter>& parameters, std::string_view prefix,
                    const Shape& shape);
/// The backward pass of `affine`, whose matrix is the layer's parameter `n`. `dx` may be null.
void affine_backward(const Pass& pass, Backward& gradients, std::size_t n, ConstMatrix x,
                     ConstMatrix dy, float* dx);

}  // namespace neuma::nn
