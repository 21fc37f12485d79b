#include <neuma/nn/layers/activation.h>

namespace neuma::nn {

std::string_view Activation::kind() const {
  constexpr std::string_view names[] = {"sigmoid", "tanh", "relu", "gelu", "silu", "leakyrelu",
                                        "elu",     "exp",  "log",  "sqrt", "abs",  "negate"};
  return names[static_cast<int>(settings.function)];
}

void Activation::fields(Fields& fields) {
  fields.implied("function", settings.function);
  if (settings.function == Function::leaky_relu || settings.function == Function::elu)
    fields.real("alpha", settings.alpha);
}

Shape Activation::build(std::span<const Shape> inputs,
                        std::vector<Parameter>& /*parameters*/) const {
  return one_input(inputs);
}

void Activation::backward(const Pass& pass, Backward& gradients) const {
  activate_backward(settings.function, gradients.input().data, gradients.output.data,
                    pass.input().data, pass.output.data, pass.output.size(), settings.alpha);
  if (settings.function >= Function::exp) clear_padding(gradients.input());
}

Shape Softmax::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  return one_input(inputs);
}

void Softmax::run(const Pass& pass) { softmax(pass.output.matrix(), pass.input().matrix()); }

void Softmax::backward(const Pass& pass, Backward& gradients) const {
  softmax_backward(gradients.input().matrix(), gradients.output.matrix(), pass.output.matrix());
}

Shape Dropout::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  check_rate("rate", settings.rate);
  return one_input(inputs);
}

void Dropout::run(const Pass& pass, const Settings& s) {
  if (!pass.training) return copy(pass.output.data, pass.input().data, pass.output.size());
  dropout(pass.output.data, pass.input().data, pass.output.size(), s.rate, pass.seed);
}

void Dropout::backward(const Pass& pass, Backward& gradients) const {
  dropout(gradients.input().data, gradients.output.data, pass.output.size(), settings.rate,
          pass.seed);
}

}  // namespace neuma::nn
