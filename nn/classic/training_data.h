// What the classic learners check and derive before they train, or as they load.
#pragma once

#include <neuma/nn/predictor.h>

#include <vector>

namespace neuma::nn {

inline constexpr std::size_t most_classes = 256;
inline constexpr std::size_t most_columns = std::size_t{1} << 26;

/// rows / (classes present x rows of the class), which gives every class the same total weight.
std::vector<float> balanced_class_weights(std::span<const int> labels, std::size_t classes);

/// Throws unless `x` is a matrix of finite numbers with at least one row and one column.
void check_features(const Tensor& x);
/// Its two halves: for the shape, and for one value.
void check_matrix(const Shape& shape);
void check_feature(float value, std::size_t row, std::size_t feature);
/// Throws unless `x` is a matrix with this many columns.
void check_width(const Tensor& x, std::size_t columns);
/// Throws unless there is a finite target for each row.
void check_targets(std::span<const float> targets, std::size_t rows);
/// The rows of each class. Throws unless each row has a label below `classes` and two differ.
std::vector<std::vector<std::size_t>> rows_by_class(std::span<const int> labels, std::size_t rows,
                                                    std::size_t classes);
/// The same where there are no classes.
std::vector<std::vector<std::size_t>> one_group(std::size_t rows);
/// `count` of the rows, or all, at random. The classes take turns, so that a small one is not
/// missed.
std::vector<std::size_t> draw_by_turns(std::vector<std::vector<std::size_t>> by_class,
                                       std::size_t count, std::uint64_t seed);
/// `weights`, which must be `count` positive numbers, or as many ones if it is empty.
std::vector<float> weights_or_ones(std::span<const float> weights, std::size_t count);
/// Both throw an error that names the setting.
void check_positive(std::string_view name, double value);
void check_range(std::string_view name, double value, double least, double most);

/// The array `name` of a saved learner, which must be `size` floats.
std::vector<float> vector_in(const Part& part, std::string_view name, std::size_t size);

struct Spread {
  double mean, variance;
};
/// Of every `stride`th value.
Spread spread_of(std::span<const float> values, std::size_t stride = 1);

}  // namespace neuma::nn
