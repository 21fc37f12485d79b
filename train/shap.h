// SHAP values: Lundberg and Lee, "A unified approach to interpreting model predictions". Features
// are revealed to the model one by one, and each is credited with the change in output that it
// brings, averaged over all orders. So for every sample and output,
//
//     output = base + the sum of the features' values.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/classic/trees.h>

namespace neuma::train {

struct ShapValues {
  nn::Tensor values;        // [samples, outputs, features]
  std::vector<float> base;  // Each output while no feature is known.
};

/// Exact, for `Trees::sums` of scaled samples. A split on a hidden feature counts both ways, in the
/// shares in which the training rows went.
ShapValues tree_shap(const nn::Trees& trees, const nn::Tensor& x);

/// [samples, outputs] from [samples, features]. Several threads call it at once.
using Scorer = FunctionRef<nn::Tensor(const nn::Tensor&)>;

/// An estimate for any model, from at least `orders` random orders, each also taken backwards.
/// Hidden features have the values of a `background` row; all its rows are used equally often.
ShapValues sampled_shap(Scorer score, const nn::Tensor& x, const nn::Tensor& background,
                        std::size_t orders, std::uint64_t seed = 1);

}  // namespace neuma::train
