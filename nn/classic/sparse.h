// Rows that are mostly zeros, such as hashed n-grams, and what their learners share.
#pragma once

#include <neuma/nn/safetensors.h>

#include <vector>

namespace neuma::nn {

/// One value of a sparse row. A row names each column at most once, and is quickest in order.
struct SparseValue {
  std::uint32_t column;
  float value;
};
using SparseRow = std::vector<SparseValue>;

std::vector<SparseRow> sparse_rows(const Tensor& x);
/// Throws unless every value is finite and in one of so many columns.
void check_rows(std::span<const SparseRow> rows, std::size_t columns);
/// For self-tests: a row of length about 1 in a thousand columns. A dense one would saturate every
/// probability.
SparseRow probe_row(std::size_t columns);

/// Throws if so many rows of weights would not fit in memory.
void check_weight_count(std::size_t classes, std::size_t planes, std::size_t columns);
/// Rounds `w` to whole multiples, from -127 to 127, of the step that it returns.
float quantise(std::span<const float> w, std::vector<std::int8_t>& multiples);
/// The array "weights" of a saved learner, which must be 8-bit integers of this shape.
std::vector<std::int8_t> quantised_weights(const Arrays& arrays, const Shape& shape);

}  // namespace neuma::nn
