#include <neuma/base/error.h>
#include <neuma/nn/layers/concatenate.h>

namespace neuma::nn {

Shape Concatenate::build(std::span<const Shape> inputs,
                         std::vector<Parameter>& /*parameters*/) const {
  if (inputs.size() < 2) fail("expected at least two inputs, found ", inputs.size());
  std::size_t channels = 0;
  for (const Shape& shape : inputs) {
    if (shape.with_back(inputs[0].back()) != inputs[0])
      fail("the shapes ", inputs[0].text(), " and ", shape.text(), " do not match");
    channels += shape.back();
  }
  return inputs[0].with_back(channels);
}

void Concatenate::run(const Pass& pass) {
  std::size_t column = 0;
  for (const Values& x : pass.inputs) {
    copy_rows(pass.output.matrix().some_columns(column, x.channels), x.matrix());
    column += x.channels;
  }
}

void Concatenate::forward(const Pass& pass) const {
  for (const Values& x : pass.inputs) check_lengths(pass.input(), x);
  run(pass);
}

void Concatenate::backward(const Pass& /*pass*/, Backward& gradients) const {
  std::size_t column = 0;
  for (const Values& dx : gradients.inputs) {
    if (dx.data != nullptr)
      copy_rows(dx.matrix(), gradients.output.matrix().some_columns(column, dx.channels));
    column += dx.channels;
  }
}

}  // namespace neuma::nn
