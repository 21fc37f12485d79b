// One-versus-one: a two-class machine for each pair of classes, and probabilities from them.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

inline std::size_t pairs_among(std::size_t classes) { return classes * (classes - 1) / 2; }

/// The training rows of two classes.
struct ClassPair {
  std::size_t index, first, second;
  std::vector<std::size_t> rows;  // The first class's, then the second's.
  std::size_t first_rows;
  float first_weight, second_weight;

  float sign(std::size_t i) const { return i < first_rows ? 1 : -1; }
  float weight(std::size_t i) const { return i < first_rows ? first_weight : second_weight; }
  std::vector<float> weights() const {
    std::vector<float> all(first_rows, first_weight);
    all.resize(rows.size(), second_weight);
    return all;
  }
  /// With a class that has no rows there is nothing to learn, and the decision is this constant.
  bool is_lopsided() const { return first_rows == 0 || first_rows == rows.size(); }
  float lopsided_decision() const { return first_rows == 0 ? -100 : 100; }
};

/// Calls `train` on every pair, in parallel. `groups` holds the rows of each class.
void for_each_pair(std::span<const std::vector<std::size_t>> groups,
                   std::span<const float> class_weights, FunctionRef<void(const ClassPair&)> train);

/// Trains on a pair with each row's weight as given, which is zero for a row that is held out, and
/// returns f(x) for all its rows.
using TrialFit = FunctionRef<std::vector<float>(std::span<const float> weights)>;

/// The slope a for which 1 / (1 + exp(-a f(x))) is the probability of the pair's first class:
/// Platt, "Probabilistic outputs for support vector machines", without his offset, so that
/// probability and decision never disagree. It is fitted on rows that `fit` has not seen, a fifth
/// at a time.
float calibrate(const ClassPair& pair, std::uint64_t seed, TrialFit fit);

/// [samples, classes] from [samples, pairs]. The largest probability is that of the class that wins
/// most pairs; the first, of equal ones.
Tensor couple(const Tensor& decisions, std::span<const float> slopes, std::size_t classes);

}  // namespace neuma::nn
