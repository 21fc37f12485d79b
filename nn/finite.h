#pragma once

#include <span>

namespace neuma::nn {

/// Whether no value is NaN or infinite.
bool all_finite(std::span<const float> values);
/// Throws, naming the first value of a model's input that is NaN or infinite.
void check_finite_input(std::span<const float> values);

}  // namespace neuma::nn
