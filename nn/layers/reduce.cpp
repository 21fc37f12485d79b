#include <neuma/base/error.h>
#include <neuma/nn/layers/reduce.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Calls `visit(place in y, first place in x, axis)` for each output, counted over the whole batch.
template <class Visit>
void for_outputs(const Pass& pass, int axis, const Visit& visit) {
  const Values &x = pass.input(), &y = pass.output;
  for_samples(x, [&](std::size_t b) {
    const AroundAxis a(shape_of(x, b), axis);
    const std::size_t from = x.at(b, 0) - x.data, to = y.at(b, 0) - y.data;
    for (std::size_t o = 0; o < a.outer && a.size > 0; ++o) {
      for (std::size_t i = 0; i < a.inner; ++i)
        visit(to + o * a.inner + i, from + o * a.size * a.inner + i, a);
    }
  });
}

}  // namespace

std::string_view Reduce::kind() const {
  constexpr std::string_view names[] = {"sum", "mean", "max", "min"};
  return names[static_cast<int>(settings.reduction)];
}

void Reduce::fields(Fields& fields) {
  fields.implied("reduction", settings.reduction);
  fields.integer("axis", settings.axis);
  fields.flag("keep", settings.keep);
}

Shape Reduce::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Shape& input = one_input(inputs);
  const std::size_t axis = checked_axis(input, settings.axis);
  if (settings.keep || input.rank() == 1) return input.with(axis, 1);
  if (input.rank() == 2 && axis == 1)
    fail("it would leave ", input.text(), " no channels; add \"keep\"");
  std::vector<std::size_t> sizes(input.begin(), input.end());
  sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(axis));
  return Shape(sizes);
}

void Reduce::run(const Pass& pass, const Settings& s) {
  clear(pass.output.data, pass.output.size());
  for_outputs(pass, s.axis, [&](std::size_t to, std::size_t from, const AroundAxis& a) {
    const float* const x = pass.input().data + from;
    float y = x[0];
    for (std::size_t k = 1; k < a.size; ++k) {
      const float next = x[k * a.inner];
      if (s.reduction <= Reduction::mean) {
        y += next;
      } else if (s.reduction == Reduction::max ? next > y : next < y) {
        y = next;
      }
    }
    pass.output.data[to] = s.reduction == Reduction::mean ? y / static_cast<float>(a.size) : y;
  });
}

// The inputs that make an output share its gradient: all for a mean, the equal ones for an extreme.
void Reduce::backward(const Pass& pass, Backward& gradients) const {
  float* const dx = gradients.input().data;
  clear(dx, pass.input().size());
  for_outputs(pass, settings.axis, [&](std::size_t to, std::size_t from, const AroundAxis& a) {
    const auto counts = [&](std::size_t k) {
      return settings.reduction <= Reduction::mean ||
             pass.input().data[from + k * a.inner] == pass.output.data[to];
    };
    float count = 0;
    for (std::size_t k = 0; k < a.size; ++k) count += counts(k) ? 1 : 0;
    const float dy = gradients.output.data[to] / (settings.reduction == Reduction::sum ? 1 : count);
    for (std::size_t k = 0; k < a.size; ++k) dx[from + k * a.inner] = counts(k) ? dy : 0;
  });
}

}  // namespace neuma::nn
