#include <neuma/base/error.h>
#include <neuma/nn/layers/merge.h>
#include <neuma/nn/layers/merge_forward.h>

namespace neuma::nn {
namespace {

void check_shapes(std::span<const Shape> inputs, bool same_channels) {
  if (inputs.size() < 2) fail("expected at least two inputs, found ", inputs.size());
  for (const Shape& shape : inputs) {
    if ((same_channels ? shape : shape.with_back(inputs[0].back())) != inputs[0]) {
      fail("the shapes ", inputs[0].text(), " and ", shape.text(), " do not match");
    }
  }
}

/// Lengths are known only when the model runs.
void check_lengths(const Pass& pass) {
  const Values& first = pass.input();
  for (const Values& x : pass.inputs) {
    if (x.time != first.time) fail("its inputs have ", first.time, " and ", x.time, " steps");
    for (std::size_t b = 0; b < x.batch; ++b) {
      if (x.length(b) != first.length(b))
        fail("its inputs have the lengths ", first.length(b), " and ", x.length(b));
    }
  }
}

}  // namespace

Shape Add::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  check_shapes(inputs, true);
  return inputs[0];
}

void Add::forward(const Pass& pass) const {
  check_lengths(pass);
  add_forward(pass);
}

void Add::backward(const Pass& /*pass*/, Backward& gradients) const {
  for (const Values& dx : gradients.inputs) {
    if (dx.data != nullptr && dx.data != gradients.output.data)
      copy_rows(dx.matrix(), gradients.output.matrix());
  }
}

Shape Concatenate::build(std::span<const Shape> inputs,
                         std::vector<Parameter>& /*parameters*/) const {
  check_shapes(inputs, false);
  std::size_t channels = 0;
  for (const Shape& shape : inputs) channels += shape.back();
  return inputs[0].with_back(channels);
}

void Concatenate::forward(const Pass& pass) const {
  check_lengths(pass);
  concatenate_forward(pass);
}

void Concatenate::backward(const Pass& /*pass*/, Backward& gradients) const {
  std::size_t column = 0;
  for (const Values& dx : gradients.inputs) {
    if (dx.data != nullptr)
      copy_rows(dx.matrix(), gradients.output.matrix().some_columns(column, dx.channels));
    column += dx.channels;
  }
}

Shape Flatten::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Shape& shape = one_sequence(inputs);
  if (shape[0] == any_length) fail("expected a fixed number of steps, found ", shape.text());
  return {shape.elements()};
}

void Flatten::forward(const Pass& pass) const { flatten_forward(pass); }

void Flatten::backward(const Pass& pass, Backward& gradients) const {
  flatten_steps(pass.input(), gradients.input().data, gradients.output.data);
}

Shape Unflatten::build(std::span<const Shape> inputs,
                       std::vector<Parameter>& /*parameters*/) const {
  const Shape& shape = one_sequence(inputs);
  check_size("steps", steps_);
  if (shape.back() % steps_ != 0)
    fail("expected channels that divide into ", steps_, " steps, found ", shape.text());
  return {shape[0] == any_length ? any_length : output_time(shape[0]), shape.back() / steps_};
}

// In memory, it moves no more than `Flatten` does.
void Unflatten::forward(const Pass& pass) const { flatten_forward(pass); }

void Unflatten::backward(const Pass& pass, Backward& gradients) const {
  flatten_steps(pass.input(), gradients.input().data, gradients.output.data);
}

Shape LastStep::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  return {one_sequence(inputs).back()};
}

void LastStep::forward(const Pass& pass) const { last_step_forward(pass); }

void LastStep::backward(const Pass& pass, Backward& gradients) const {
  const Values& x = pass.input();
  const Values& dx = gradients.input();
  clear(dx.data, x.size());
  for (std::size_t b = 0; b < x.batch; ++b) {
    if (x.length(b) > 0) copy(dx.at(b, x.length(b) - 1), gradients.output.at(b, 0), x.channels);
  }
}

}  // namespace neuma::nn
