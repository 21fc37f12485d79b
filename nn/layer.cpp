#include <neuma/base/error.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/int8.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layer.h>

#include <cmath>

namespace neuma::nn {
namespace {

/// Calls `visit(place in the file, place in memory)` for each weight of a matrix parameter.
template <class Visit>
void for_each_weight(const Shape& shape, const Visit& visit) {
  const std::size_t outputs = shape[0];
  const std::size_t inputs = shape[1];
  const std::size_t taps = shape.rank() == 3 ? shape[2] : 1;
  for (std::size_t o = 0, in_file = 0; o < outputs; ++o) {
    const std::size_t column = o / panel_width * panel_width * taps * inputs + o % panel_width;
    for (std::size_t i = 0; i < inputs; ++i) {
      for (std::size_t tap = 0; tap < taps; ++tap)
        visit(in_file++, column + (tap * inputs + i) * panel_width);
    }
  }
}

}  // namespace

std::size_t Parameter::stored_size() const {
  const std::size_t size = shape.elements();
  if (kind == Kind::int8) return Int8Layout{size / shape[0], shape[0]}.size();
  return kind == Kind::matrix ? packed_size(size / shape[0], shape[0]) : round_up(size);
}

void Parameter::store(std::span<const float> values, float* memory) const {
  if (kind == Kind::int8) return store_int8(shape, values, memory);
  if (kind != Kind::matrix) return copy(memory, values.data(), values.size());
  if (shape.rank() == 2) {
    pack_transposed(memory, row_major(values.data(), shape[0], shape[1]));
  } else {
    for_each_weight(shape, [&](std::size_t from, std::size_t to) { memory[to] = values[from]; });
  }
}

Tensor Parameter::fetch(const float* memory) const {
  if (kind == Kind::int8) return fetch_int8(shape, memory);
  if (kind != Kind::matrix) return {shape, std::span(memory, shape.elements())};
  Tensor values(shape);
  for_each_weight(shape, [&](std::size_t to, std::size_t from) { values[to] = memory[from]; });
  return values;
}

float spread_for(std::size_t inputs) { return 1 / std::sqrt(static_cast<float>(inputs)); }

const Shape& one_input(std::span<const Shape> inputs) {
  if (inputs.size() != 1) fail("expected one input, found ", inputs.size());
  return inputs[0];
}

const Shape& one_sequence(std::span<const Shape> inputs) {
  const Shape& shape = one_input(inputs);
  if (shape.rank() != 2) fail("expected a sequence, [time, channels], found ", shape.text());
  return shape;
}

void check_size(std::string_view name, std::size_t value) {
  constexpr std::size_t largest = 1 << 24;
  if (value < 1 || value > largest) fail(name, " must be from 1 to ", largest, ", not ", value);
}

void check_rate(std::string_view name, float value) {
  if (!(value >= 0 && value < 1)) fail(name, " must be at least 0 and below 1, not ", value);
}

}  // namespace neuma::nn
