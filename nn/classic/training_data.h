// What the classic learners check and derive before they train.
#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

inline constexpr std::size_t most_classes = 256;

/// rows / (classes present x rows of the class), which gives every class the same total weight.
std::vector<float> balanced_class_weights(std::span<const int> labels, std::size_t classes);

/// Throws unless `x` is a matrix of finite numbers with at least one row and one column.
void check_features(const Tensor& x);
/// Throws unless there is a finite target for each row.
void check_targets(std::span<const float> targets, std::size_t rows);
/// The rows of each class. Throws unless each row has a label below `classes` and two differ.
std::vector<std::vector<std::size_t>> rows_by_class(std::span<const int> labels, std::size_t rows,
                                                    std::size_t classes);
/// `weights`, which must be `count` positive numbers, or as many ones if it is empty.
std::vector<float> weights_or_ones(std::span<const float> weights, std::size_t count);

}  // namespace neuma::nn
