#include <neuma/base/error.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/kernels/int8.h>
#include <neuma/nn/kernels/quantized.h>

#include <bit>
#include <cmath>

namespace neuma::nn {
namespace {

/// One output's weights as whole numbers at `to`, and their scale.
float round_weights(std::span<const float> weights, std::int8_t* to) {
  float largest = 127 * 0x1p-100F;
  for (const float weight : weights) {
    if (!std::isfinite(weight)) fail("a weight is NaN or infinite");
    if (std::abs(weight) > largest) largest = std::abs(weight);
  }
  // With 16 significant bits, a scale times a weight is exact, and so is rounding a second time.
  const auto scale = std::bit_cast<float>(std::bit_cast<std::uint32_t>(largest / 127) & ~0xFFU);
  for (const float weight : weights) *to++ = static_cast<std::int8_t>(std::rint(weight / scale));
  return scale;
}

/// The file has [outputs, inputs, taps...]; the matrix has the taps' inputs one after another as
/// rows.
struct Places {
  std::size_t inputs, taps;
  bool is_paired;
  Int8Layout layout;
  PairedLayout paired;

  explicit Places(const Parameter& matrix)
      : inputs(matrix.shape[1]),
        taps(matrix.shape.elements() / matrix.shape[0] / inputs),
        is_paired(matrix.groups > 1),
        layout{inputs * taps, matrix.shape[0]},
        paired{inputs, taps, matrix.shape[0]} {}
  std::size_t of(std::size_t output, std::size_t i) const {
    const std::size_t row = i % taps * inputs + i / taps;
    return is_paired ? paired.place(row, output) : layout.place(row, output);
  }
};

const Parameter* find_int8(const Graph& graph, std::string_view name, std::string_view suffix) {
  for (const Parameter& parameter : graph.parameters()) {
    if (parameter.kind == Parameter::Kind::int8 && name == cat(parameter.name, suffix))
      return &parameter;
  }
  return nullptr;
}

}  // namespace

std::size_t int8_size(const Parameter& matrix) {
  const Places places(matrix);
  return places.is_paired ? places.paired.size() : places.layout.size();
}

void store_int8(const Parameter& matrix, std::span<const float> values, float* memory) {
  const Places places(matrix);
  std::vector<std::int8_t> whole(places.layout.rows);
  auto* const bytes = reinterpret_cast<std::int8_t*>(memory);
  for (std::size_t o = 0; o < matrix.shape[0]; ++o) {
    memory[o] = round_weights(values.subspan(o * whole.size(), whole.size()), whole.data());
    for (std::size_t i = 0; i < whole.size(); ++i) bytes[places.of(o, i)] = whole[i];
  }
}

Tensor fetch_int8(const Parameter& matrix, const float* memory) {
  const Places places(matrix);
  const auto* const bytes = reinterpret_cast<const std::int8_t*>(memory);
  Tensor values(matrix.shape);
  for (std::size_t o = 0; o < values.rows(); ++o) {
    for (std::size_t i = 0; i < values.columns(); ++i)
      values(o, i) = memory[o] * static_cast<float>(bytes[places.of(o, i)]);
  }
  return values;
}

Arrays quantized(const Graph& graph, const Arrays& floats) {
  Arrays stored;
  for (const Array& array : floats.all()) {
    if (find_int8(graph, array.name, "") == nullptr) {
      stored.add(array);
      continue;
    }
    const Tensor values = floats.floats(array.name, array.shape);
    std::string bytes(values.size(), '\0');
    Tensor scales({values.rows()});
    for (std::size_t o = 0; o < values.rows(); ++o) {
      scales[o] = round_weights(values.row(o),
                                reinterpret_cast<std::int8_t*>(&bytes[o * values.columns()]));
    }
    stored.add({array.name, "I8", array.shape, std::move(bytes)});
    stored.add(array.name + "_scale", scales);
  }
  return stored;
}

Arrays dequantized(const Graph& graph, const Arrays& stored) {
  Arrays floats;
  for (const Array& array : stored.all()) {
    if (find_int8(graph, array.name, "_scale") != nullptr) continue;
    if (find_int8(graph, array.name, "") == nullptr) {
      floats.add(array);
      continue;
    }
    if (array.type != "I8") fail("tensor ", array.name, ": expected I8, found ", array.type);
    Tensor values(array.shape);
    const Tensor scales = stored.floats(array.name + "_scale", {values.rows()});
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto whole = static_cast<std::int8_t>(array.bytes[i]);
      values[i] = scales[i / values.columns()] * static_cast<float>(whole);
    }
    floats.add(array.name, values);
  }
  return floats;
}

}  // namespace neuma::nn
