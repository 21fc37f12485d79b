#include <neuma/base/error.h>
#include <neuma/nn/layers/samples.h>
#include <neuma/nn/layers/slice.h>

#include <algorithm>

namespace neuma::nn {
namespace {

using Place = std::int64_t;

Place place_in(Place size, Place place) {
  return std::clamp<Place>(place < 0 ? size + place : place, 0, size);
}

Place slice_size(const Slice::Settings& s, Place size) {
  const Place end = s.end == 0 ? size : place_in(size, s.end), step = static_cast<Place>(s.step);
  return std::max<Place>(end - place_in(size, s.begin) + step - 1, 0) / step;
}

/// The place in an input of `size` that output i comes from. Outside it, the output is zero.
Place source(const Slice::Settings& s, const Pass& pass, Place i, Place size) {
  const bool in_time = s.axis == 0 && pass.input().shape->is_sequence();
  const auto before = static_cast<Place>(in_time ? pass.position : 0);
  const Place done = before > 0 ? slice_size(s, before) : 0;
  return place_in(before + size, s.begin) + (done + i) * static_cast<Place>(s.step) - before;
}

Place source(const Pad::Settings& s, const Pass& /*pass*/, Place i, Place size) {
  i -= static_cast<Place>(s.before);
  if (s.fill == Fill::zeros || size == 0) return i;
  if (s.fill == Fill::edge || size == 1) return std::clamp<Place>(i, 0, size - 1);
  i = (i < 0 ? -i : i) % (2 * size - 2);
  return i < size ? i : 2 * size - 2 - i;
}

/// Fills y from x or, `backward`, dx from dy. Outputs whose sources are neighbours go as one run.
template <class Settings>
void gather(const Pass& pass, const Settings& s, const Values& x, const Values& y, bool backward) {
  const Values& target = backward ? x : y;
  for_samples(target, [&](std::size_t b) {
    clear(target.at(b, 0), target.time * target.step_size());
    const AroundAxis in(shape_of(x, b), s.axis), out(shape_of(y, b), s.axis);
    const auto size = static_cast<Place>(in.size), count = static_cast<Place>(out.size);
    for (Place i = 0, run = 1; i < count; i += run, run = 1) {
      const Place from = source(s, pass, i, size);
      if (from < 0 || from >= size) continue;
      while (i + run < count && from + run < size && source(s, pass, i + run, size) == from + run)
        ++run;
      for (std::size_t o = 0; o < in.outer; ++o) {
        float* const input = x.at(b, 0) + (o * in.size + from) * in.inner;
        float* const output = y.at(b, 0) + (o * out.size + i) * in.inner;
        backward ? add(input, input, output, run * in.inner) : copy(output, input, run * in.inner);
      }
    }
  });
}

}  // namespace

std::size_t checked_axis(const Shape& shape, int axis) {
  if (axis < -1 || axis >= static_cast<int>(shape.rank()))
    fail("the shape ", shape.text(), " has no axis ", axis,
         "; they count from 0, and -1 is the last");
  return axis < 0 ? shape.rank() - 1 : axis;
}

void Slice::fields(Fields& fields) {
  fields.integer("begin", settings.begin);
  fields.integer("end", settings.end);
  fields.count("step", settings.step);
  fields.integer("axis", settings.axis);
}

std::size_t Slice::output_time(std::size_t time) const {
  return settings.axis == 0 ? slice_size(settings, static_cast<Place>(time)) : time;
}

Shape Slice::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Shape& input = one_input(inputs);
  const std::size_t axis = checked_axis(input, settings.axis);
  check_size("step", settings.step);
  if (axis == 0 && input.is_sequence() && settings.begin < 0 && settings.end > 0)
    fail("a slice of time cannot begin from the end and end from the start");
  if (input[axis] == any_length) return input;
  const Place size = slice_size(settings, static_cast<Place>(input[axis]));
  if (size == 0) fail("the slice leaves nothing of the shape ", input.text());
  return input.with(axis, size);
}

void Slice::run(const Pass& pass, const Settings& s) {
  gather(pass, s, pass.input(), pass.output, false);
}

void Slice::backward(const Pass& pass, Backward& gradients) const {
  gather(pass, settings, gradients.input(), gradients.output, true);
}

void Pad::fields(Fields& fields) {
  fields.count("before", settings.before);
  fields.count("after", settings.after);
  fields.integer("axis", settings.axis);
  fields.choice("fill", settings.fill, {"zeros", "edge", "reflect"});
}

Shape Pad::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Shape& input = one_input(inputs);
  const std::size_t axis = checked_axis(input, settings.axis);
  check_size("the padding", std::max(settings.before, settings.after));
  if (input[axis] == any_length) return input;
  if (settings.fill == Fill::reflect && std::max(settings.before, settings.after) >= input[axis])
    fail("a reflection must be shorter than its axis of ", input.text());
  return input.with(axis, settings.before + input[axis] + settings.after);
}

void Pad::run(const Pass& pass, const Settings& s) {
  gather(pass, s, pass.input(), pass.output, false);
}

void Pad::backward(const Pass& pass, Backward& gradients) const {
  gather(pass, settings, gradients.input(), gradients.output, true);
}

Shape LastStep::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  return {one_sequence(inputs).back()};
}

void LastStep::run(const Pass& pass) {
  const Values& x = pass.input();
  for (std::size_t b = 0; b < x.batch; ++b) {
    float* const y = pass.output.at(b, 0);
    x.length(b) > 0 ? copy(y, x.at(b, x.length(b) - 1), x.channels) : clear(y, x.channels);
  }
}

void LastStep::backward(const Pass& /*pass*/, Backward& gradients) const {
  const Values& dx = gradients.input();
  clear(dx.data, dx.size());
  for (std::size_t b = 0; b < dx.batch; ++b) {
    if (dx.length(b) > 0) copy(dx.at(b, dx.length(b) - 1), gradients.output.at(b, 0), dx.channels);
  }
}

}  // namespace neuma::nn
