#include <neuma/base/error.h>
#include <neuma/nn/layers/reshape.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Copies values that are laid out like the input `x`.
void copy_steps(const Values& x, float* to, const float* from) {
  Values target = x;
  copy(target.data = to, from, x.size());
  clear_padding(target);
}

void copy_backward(const Pass& pass, const Backward& gradients) {
  copy_steps(pass.input(), gradients.input().data, gradients.output.data);
}

/// Calls `visit(place in x, place in y)` for each value of sample b, in the order of x.
template <class Visit>
void for_transposed(const Pass& pass, const Integers& order, std::size_t b, const Visit& visit) {
  const Shape x = shape_of(pass.input(), b);
  std::size_t strides[Shape::most_dimensions] = {}, index[Shape::most_dimensions] = {};
  for (std::size_t axis = x.rank(), stride = 1; axis-- > 0; stride *= (*pass.output.shape)[axis])
    strides[order[axis]] = stride;
  const std::size_t count = pass.input().length(b) * pass.input().step_size();
  for (std::size_t from = 0, to = 0; from < count; ++from) {
    visit(from, to);
    for (std::size_t axis = x.rank(); axis-- > 0; to -= strides[axis] * x[axis], index[axis] = 0) {
      to += strides[axis];
      if (++index[axis] < x[axis]) break;
    }
  }
}

}  // namespace

Shape Reshape::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const bool any = one_input(inputs)[0] == any_length;
  if (any && !keeps_time())
    fail("the first size must be 0, to keep the time of ", inputs[0].text());
  const Shape input = any ? inputs[0].with(0, 1) : inputs[0];
  std::vector<std::size_t> sizes;
  std::size_t open = SIZE_MAX;
  for (const int size : settings.sizes) {
    const bool is_open = size == -1 && open == SIZE_MAX;
    if (is_open) open = sizes.size();
    if ((size < 0 && !is_open) || (size == 0 && sizes.size() >= input.rank()))
      fail("size ", sizes.size() + 1, " cannot be ", size, " for the shape ", inputs[0].text());
    sizes.push_back(is_open ? 1 : size == 0 ? input[sizes.size()] : size);
  }
  if (sizes.empty()) fail("expected sizes, such as \"reshape 0 8 -1\"");
  if (open != SIZE_MAX) sizes[open] = input.elements() / Shape(sizes).elements();
  const bool fits = Shape(sizes).elements() == input.elements();
  if (any) sizes[0] = any_length;
  if (!fits) fail("the values of ", inputs[0].text(), " do not fill ", Shape(sizes).text());
  return Shape(sizes);
}

void Reshape::run(const Pass& pass, const Settings& /*s*/) { Flatten::run(pass); }

void Reshape::backward(const Pass& pass, Backward& gradients) const {
  copy_backward(pass, gradients);
}

Shape Flatten::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Shape& shape = one_input(inputs).is_sequence() ? inputs[0] : one_sequence(inputs);
  if (shape[0] == any_length) fail("expected a fixed number of steps, found ", shape.text());
  return {shape.elements()};
}

void Flatten::run(const Pass& pass) {
  copy_steps(pass.input(), pass.output.data, pass.input().data);
}

void Flatten::backward(const Pass& pass, Backward& gradients) const {
  copy_backward(pass, gradients);
}

Shape Unflatten::build(std::span<const Shape> inputs,
                       std::vector<Parameter>& /*parameters*/) const {
  const Shape& shape = one_sequence(inputs);
  check_size("steps", settings.steps);
  if (shape.back() % settings.steps != 0)
    fail("expected channels that divide into ", settings.steps, " steps, found ", shape.text());
  return {shape[0] == any_length ? any_length : output_time(shape[0]),
          shape.back() / settings.steps};
}

void Unflatten::run(const Pass& pass, const Settings& /*s*/) { Flatten::run(pass); }

void Unflatten::backward(const Pass& pass, Backward& gradients) const {
  copy_backward(pass, gradients);
}

Shape Transpose::build(std::span<const Shape> inputs,
                       std::vector<Parameter>& /*parameters*/) const {
  const Shape& input = one_input(inputs);
  std::vector<std::size_t> sizes;
  unsigned seen = 0;
  for (const int axis : settings.order) {
    sizes.push_back(input[checked_axis(input, axis)]);
    if (axis >= 0) seen |= 1U << axis;
  }
  if (sizes.size() != input.rank() || seen + 1 != 1U << input.rank())
    fail("the order must name each axis of ", input.text(), " once, counting from 0");
  if (input[0] == any_length && !keeps_time())
    fail("time must stay first, since its length is not fixed in ", input.text());
  return Shape(sizes);
}

void Transpose::run(const Pass& pass, const Settings& s) {
  for_samples(pass.output, [&](std::size_t b) {
    const float* const x = pass.input().at(b, 0);
    float* const y = pass.output.at(b, 0);
    clear(y, pass.output.time * pass.output.step_size());
    for_transposed(pass, s.order, b, [&](std::size_t from, std::size_t to) { y[to] = x[from]; });
  });
}

void Transpose::backward(const Pass& pass, Backward& gradients) const {
  for_samples(pass.output, [&](std::size_t b) {
    const float* const dy = gradients.output.at(b, 0);
    float* const dx = gradients.input().at(b, 0);
    for_transposed(pass, settings.order, b,
                   [&](std::size_t from, std::size_t to) { dx[from] = dy[to]; });
  });
  clear_padding(gradients.input());
}

}  // namespace neuma::nn
