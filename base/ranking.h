#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace neuma {

/// The places of the `count` largest values, or of all: the largest first, and of equal ones the
/// earliest. NaN is left out.
std::vector<std::size_t> largest_first(std::span<const double> values,
                                       std::size_t count = SIZE_MAX);
std::vector<std::size_t> largest_first(std::span<const float> values, std::size_t count = SIZE_MAX);

/// The value that has this share of the others below it, between two where it must. For 0.5, that
/// is the median. The values are in rising order, and there is at least one.
double quantile(std::span<const double> ordered, double share);
/// The values in rising order. None may be NaN.
std::vector<double> sorted(std::vector<double> values);

}  // namespace neuma
