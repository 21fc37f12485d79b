#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::train {

/// For each feature, how far `quality` (an accuracy, say) falls when that column of `x` is shuffled
/// among the rows, as the mean of `repeats` shuffles. Several threads call `quality` at once.
std::vector<float> permutation_importance(FunctionRef<double(const nn::Tensor&)> quality,
                                          const nn::Tensor& x, std::size_t repeats,
                                          std::uint64_t seed = 1);

}  // namespace neuma::train
