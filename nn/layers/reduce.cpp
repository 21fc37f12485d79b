#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/layers/reduce.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Calls `visit(reduced)` for each sample that has values to reduce.
template <class Visit>
void for_reduced(const Pass& pass, const Reduce::Settings& s, const Visit& visit) {
  const Values& x = pass.input();
  for_samples(x, [&](std::size_t b) {
    const AroundAxis a(shape_of(x, b), s.axis);
    if (a.size > 0)
      visit(Reduced{s.reduction, a.outer, a.size, a.inner, x.at(b, 0), pass.output.at(b, 0)});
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
  for_reduced(pass, s, [](const Reduced& r) { kernels<ReduceKernels>().forward(r); });
}

void Reduce::backward(const Pass& pass, Backward& gradients) const {
  const Values& dx = gradients.input();
  clear_padding(dx);
  for_reduced(pass, settings, [&](const Reduced& r) {
    kernels<ReduceGradientKernels>().backward(r, dx.data + (r.x - pass.input().data),
                                              gradients.output.data + (r.y - pass.output.data));
  });
}

}  // namespace neuma::nn
