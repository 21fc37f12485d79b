#include <neuma/nn/layers/activation.h>

namespace neuma::nn {

std::string_view Activation::kind() const {
  constexpr std::string_view names[] = {"sigmoid", "tanh", "relu", "gelu"};
  return names[static_cast<int>(function_)];
}

Shape Activation::build(std::span<const Shape> inputs,
                        std::vector<Parameter>& /*parameters*/) const {
  return one_input(inputs);
}

void Activation::forward(const Pass& pass) const {
  activate(function_, pass.output.data, pass.input().data, pass.output.size());
}

void Activation::backward(const Pass& pass, Backward& gradients) const {
  activate_backward(*pass.kernels->vectors, function_, gradients.input().data,
                    gradients.output.data, pass.input().data, pass.output.data, pass.output.size());
}

Shape Softmax::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  return one_input(inputs);
}

void Softmax::forward(const Pass& pass) const {
  softmax(pass.output.matrix(), pass.input().matrix());
}

void Softmax::backward(const Pass& pass, Backward& gradients) const {
  softmax_backward(*pass.kernels->vectors, gradients.input().matrix(), gradients.output.matrix(),
                   pass.output.matrix());
}

Shape Dropout::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  check_rate("rate", rate_);
  return one_input(inputs);
}

void Dropout::forward(const Pass& pass) const {
  if (!pass.training) return copy(pass.output.data, pass.input().data, pass.output.size());
  dropout(pass.output.data, pass.input().data, pass.output.size(), rate_, pass.noise);
}

void Dropout::backward(const Pass& pass, Backward& gradients) const {
  dropout(gradients.input().data, gradients.output.data, pass.output.size(), rate_, pass.noise);
}

}  // namespace neuma::nn
