#include <neuma/base/text.h>
#include <neuma/nn/layers/dense.h>

namespace neuma::nn {

void declare_affine(std::vector<Parameter>& parameters, std::string_view prefix,
                    const Shape& shape) {
  const float spread = spread_for(shape.elements() / shape[0]);
  parameters.push_back({cat(prefix, "weight"), shape, Parameter::Kind::matrix, spread});
  parameters.push_back({cat(prefix, "bias"), {shape[0]}, Parameter::Kind::plain, spread});
}

// dx = dy W^T,  dW = x^T dy,  db = the sum of dy's rows. The engine computes the last two.
void affine_backward(const Pass& pass, Backward& gradients, std::size_t n, ConstMatrix x,
                     ConstMatrix dy, float* dx) {
  if (dx != nullptr) {
    multiply_by_transposed(row_major(dx, x.rows, x.columns), dy,
                           packed(pass.weights[n], x.columns, dy.columns));
  }
  gradients.affine(n, x, dy);
}

Shape Dense::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  check_size("units", settings.units);
  declare_affine(parameters, "", {settings.units, one_input(inputs).back()});
  return inputs[0].with_back(settings.units);
}

void Dense::backward(const Pass& pass, Backward& gradients) const {
  affine_backward(pass, gradients, 0, pass.input().matrix(), gradients.output.matrix(),
                  gradients.input().data);
}

}  // namespace neuma::nn
