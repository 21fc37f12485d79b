#include <neuma/base/error.h>
#include <neuma/nn/layers/scatter.h>
#include <neuma/nn/layers/scatter_forward.h>

namespace neuma::nn {

Shape Scatter::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  check_size("units", units_);
  if (inputs.size() != 2) fail("expected two inputs, found ", inputs.size());
  if (inputs[1].back() % 3 != 0 || inputs[1].with_back(inputs[0].back()) != inputs[0])
    fail("expected triples for each step of ", inputs[0].text(), ", found ", inputs[1].text());
  return inputs[0].with_back(units_);
}

void Scatter::forward(const Pass& pass) const {
  if (pass.inputs[1].time != pass.input().time)
    fail("its inputs have ", pass.input().time, " and ", pass.inputs[1].time, " steps");
  scatter_forward(pass);
}

void Scatter::backward(const Pass& pass, Backward& gradients) const {
  if (gradients.input().data != nullptr)
    add_runs(pass, gradients.input().matrix(), gradients.output.matrix(), true);
  if (const Values& runs = gradients.inputs[1]; runs.data != nullptr) clear(runs.data, runs.size());
}

}  // namespace neuma::nn
