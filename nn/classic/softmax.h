#pragma once

#include <neuma/base/math.h>
#include <neuma/nn/tensor.h>

namespace neuma::nn {

/// Log probabilities, known up to a constant, become probabilities.
inline void to_probabilities(std::span<float> row) {
  const float top = row[argmax(row)];
  float total = 0;
  for (float& value : row) total += value = value == top ? 1 : math::exp(value - top);
  for (float& value : row) value /= total;
}

}  // namespace neuma::nn
