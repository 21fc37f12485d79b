#include <neuma/base/error.h>
#include <neuma/base/half.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layer.h>

#include <cmath>
#include <cstring>

namespace neuma::nn {
namespace {

/// Those of a matrix parameter, with their padding.
std::size_t packed_weights(const Parameter& matrix) {
  const std::size_t outputs = matrix.transposed ? matrix.shape[1] : matrix.shape[0] / matrix.groups;
  return packed_size(matrix.shape.elements() / outputs, outputs);
}

/// Calls `visit(place in the file, place in memory)` for each weight of a matrix parameter.
template <class Visit>
void for_each_weight(const Parameter& matrix, const Visit& visit) {
  const Shape& shape = matrix.shape;
  const std::size_t per_group = shape[0] / matrix.groups;
  const std::size_t taps = shape.elements() / shape[0] / shape[1];
  const std::size_t inputs = matrix.transposed ? per_group : shape[1];
  const std::size_t group_size = packed_weights(matrix) / matrix.groups;
  for (std::size_t a = 0, in_file = 0; a < shape[0]; ++a) {
    const std::size_t start = a / per_group * group_size, within = a % per_group;
    for (std::size_t b = 0; b < shape[1]; ++b) {
      const std::size_t o = matrix.transposed ? b : within, i = matrix.transposed ? within : b;
      const std::size_t column = start + (o - o % panel_width) * taps * inputs + o % panel_width;
      for (std::size_t tap = 0; tap < taps; ++tap)
        visit(in_file++, column + (tap * inputs + i) * panel_width);
    }
  }
}

}  // namespace

std::size_t Parameter::stored_size() const {
  const std::size_t size = shape.elements();
  if (kind == Kind::int8) return int8_size(*this);
  if (kind == Kind::half) return round_up(packed_weights(*this) / 2);
  return kind == Kind::matrix ? packed_weights(*this) : round_up(size);
}

void Parameter::store(std::span<const float> values, float* memory) const {
  if (kind == Kind::int8) return store_int8(*this, values, memory);
  if (kind == Kind::half) {
    return for_each_weight(*this, [&](std::size_t from, std::size_t to) {
      const std::uint16_t half = to_half(values[from]);
      std::memcpy(reinterpret_cast<char*>(memory) + to * sizeof half, &half, sizeof half);
    });
  }
  if (kind != Kind::matrix) return copy(memory, values.data(), values.size());
  if (shape.rank() == 2) {
    pack_transposed(memory, row_major(values.data(), shape[0], shape[1]));
  } else {
    for_each_weight(*this, [&](std::size_t from, std::size_t to) { memory[to] = values[from]; });
  }
}

Tensor Parameter::fetch(const float* memory) const {
  if (kind == Kind::int8) return fetch_int8(*this, memory);
  if (kind != Kind::matrix && kind != Kind::half)
    return {shape, std::span(memory, shape.elements())};
  Tensor values(shape);
  for_each_weight(*this, [&](std::size_t to, std::size_t from) {
    values[to] = kind == Kind::half ? half_at(memory, from) : memory[from];
  });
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

void check_lengths(const Values& a, const Values& b) {
  if (a.time != b.time) fail("its inputs have ", a.time, " and ", b.time, " steps");
  for (std::size_t n = 0; a.lengths != b.lengths && n < a.batch; ++n) {
    if (a.length(n) != b.length(n))
      fail("its inputs have the lengths ", a.length(n), " and ", b.length(n));
  }
}

AnyLayer::AnyLayer(const Operation& layer, Clone copier, bool has_run)
    : layer_(copier(layer)), clone_(copier), has_run_(has_run) {}
AnyLayer::AnyLayer(const AnyLayer& other)
    : branches(other.branches),
      layer_(other.clone_(*other)),
      clone_(other.clone_),
      has_run_(other.has_run_) {}
AnyLayer::AnyLayer(AnyLayer&&) noexcept = default;
AnyLayer& AnyLayer::operator=(AnyLayer&&) noexcept = default;
AnyLayer::~AnyLayer() = default;

}  // namespace neuma::nn
