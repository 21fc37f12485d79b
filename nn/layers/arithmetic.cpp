#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// The size of the `n`th axis from the end.
std::size_t from_end(const Shape& shape, std::size_t n) {
  return n < shape.rank() ? shape[shape.rank() - 1 - n] : 1;
}

bool is_whole(const Values& x, const Values& y) { return *x.shape == *y.shape; }

/// Where `x` has the values that meet a row of the output's sample b.
std::size_t place_of(const Values& x, const Values& y, std::size_t b, std::size_t row) {
  std::size_t place = x.at(b, 0) - x.data;
  for (std::size_t n = 1, stride = x.channels; n < x.shape->rank(); ++n) {
    const std::size_t size = from_end(*y.shape, n);
    if (from_end(*x.shape, n) == 1 && size != 1) {
      row /= size;
      continue;
    }
    // Time is the first axis, and in a stream it may pass the size that the graph has for it.
    place += stride * (n + 1 == y.shape->rank() ? row : row % size);
    row /= size;
    stride *= size;
  }
  return place;
}

/// Calls `visit(place in y, operands)` for runs that cover the output, but for its padding.
template <class Visit>
void for_runs(const Values& y, const Values& p, const Values& q, const Visit& visit) {
  const bool whole = is_whole(p, y) && is_whole(q, y);
  for_samples(y, [&](std::size_t b) {
    const std::size_t rows = y.length(b) * y.spatial, together = whole ? rows : 1;
    for (std::size_t row = 0; row < rows; row += together) {
      visit(y.at(b, 0) - y.data + row * y.channels,
            OperandRuns{{p.data + place_of(p, y, b, row), q.data + place_of(q, y, b, row)},
                        {p.channels < y.channels, q.channels < y.channels},
                        together * y.channels});
    }
  });
}

/// Calls `visit(place, operands)` for runs of x, with the slopes beside them.
template <class Visit>
void for_sloped_runs(const Pass& pass, std::size_t slopes, const Visit& visit) {
  const Values& x = pass.input();
  const std::size_t count = slopes == 1 ? x.size() : slopes;
  for (std::size_t i = 0; i < x.size(); i += count)
    visit(i, OperandRuns{{x.data + i, pass.weights[0]}, {false, slopes == 1}, count});
}

AnyLayer beside_input(AnyLayer join, const Layers& f) {
  join.branches = {f, {}};
  return join;
}

}  // namespace

std::string_view Arithmetic::kind() const {
  constexpr std::string_view names[] = {"add",     "subtract", "multiply", "divide",
                                        "maximum", "minimum",  "prelu"};
  return names[static_cast<int>(settings.op)];
}

Shape Arithmetic::build(std::span<const Shape> inputs,
                        std::vector<Parameter>& /*parameters*/) const {
  const bool many = settings.op == Operator::add;
  if (inputs.size() < 2 || (inputs.size() > 2 && !many))
    fail("expected ", many ? "at least " : "", "two inputs, found ", inputs.size());
  Shape output = inputs[inputs[1].rank() > inputs[0].rank() ? 1 : 0];
  for (const Shape& x : inputs) {
    bool fits = inputs.size() == 2 ? x[0] != any_length || x.rank() == output.rank() : x == output;
    for (std::size_t n = 0; fits && n < x.rank(); ++n) {
      if (from_end(output, n) == 1) output = output.with(output.rank() - 1 - n, from_end(x, n));
      fits = from_end(x, n) == 1 || from_end(x, n) == from_end(output, n);
    }
    if (fits) continue;
    fail("the shapes ", inputs[0].text(), " and ", (&x == inputs.data() ? inputs[1] : x).text(),
         " do not match");
  }
  return output;
}

void Arithmetic::run(const Pass& pass, const Settings& s) {
  const Values& y = pass.output;
  if (s.op == Operator::add && is_whole(pass.inputs[0], y) && is_whole(pass.inputs[1], y)) {
    for (std::size_t n = 1; n < pass.inputs.size(); ++n)
      add(y.data, n == 1 ? pass.input().data : y.data, pass.inputs[n].data, y.size());
    return;
  }
  for_runs(y, pass.inputs[0], pass.inputs[1], [&](std::size_t i, const OperandRuns& x) {
    kernels<ArithmeticKernels>().combine(s.op, y.data + i, x);
  });
  clear_padding(y);
}

void Arithmetic::forward(const Pass& pass) const {
  const Shape& output = *pass.output.shape;
  for (const Values& x : pass.inputs) {
    if (x.shape->rank() == output.rank() && (*x.shape)[0] == output[0])
      check_lengths(pass.output, x);
  }
  run(pass, settings);
}

// An input that was repeated gets the sum of the gradients of its copies.
void Arithmetic::backward(const Pass& pass, Backward& gradients) const {
  const Values& dy = gradients.output;
  for (std::size_t n = 0; n < pass.inputs.size(); ++n) {
    const Values& dx = gradients.inputs[n];
    if (dx.data == nullptr || dx.data == dy.data) continue;
    if (settings.op == Operator::add && is_whole(dx, dy)) {
      copy_rows(dx.matrix(), dy.matrix());
      continue;
    }
    clear(dx.data, dx.size());
    for_runs(dy, pass.inputs[0], pass.inputs[1], [&](std::size_t i, const OperandRuns& x) {
      kernels<ArithmeticGradientKernels>().combine_backward(
          settings.op, dx.data + (x.data[n] - pass.inputs[n].data), dy.data + i, x, n);
    });
    clear_padding(dx);
  }
}

AnyLayer residual(const Layers& f) { return beside_input(Add(), f); }
AnyLayer gate(const Layers& f) { return beside_input(Multiply(), f); }

Shape Prelu::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  if (settings.slopes != 1 && settings.slopes != one_input(inputs).back())
    fail("expected 1 slope or one for each channel of ", inputs[0].text(), ", not ",
         settings.slopes);
  parameters.push_back({.name = "weight", .shape = {settings.slopes}, .centre = 0.25});
  return one_input(inputs);
}

void Prelu::run(const Pass& pass, const Settings& s) {
  for_sloped_runs(pass, s.slopes, [&](std::size_t i, const OperandRuns& x) {
    kernels<ArithmeticKernels>().combine(Operator::prelu, pass.output.data + i, x);
  });
}

void Prelu::backward(const Pass& pass, Backward& gradients) const {
  const auto add_gradient = kernels<ArithmeticGradientKernels>().combine_backward;
  float* const dx = gradients.input().data;
  float* const d_slopes = gradients.gradient(0);
  if (dx != nullptr) clear(dx, pass.input().size());
  for_sloped_runs(pass, settings.slopes, [&](std::size_t i, const OperandRuns& x) {
    if (dx != nullptr) add_gradient(Operator::prelu, dx + i, gradients.output.data + i, x, 0);
    add_gradient(Operator::prelu, d_slopes, gradients.output.data + i, x, 1);
  });
}

}  // namespace neuma::nn
