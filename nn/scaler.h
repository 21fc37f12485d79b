#pragma once

#include <span>
#include <vector>

namespace neuma::nn {

/// Standardises a model's input: channel c becomes (x - mean[c]) / deviation[c]. Empty, it changes
/// nothing. `train::fit_scaler` measures one.
struct Scaler {
  std::vector<float> mean, deviation;

  bool empty() const { return mean.empty(); }
  /// Throws unless it is empty or fits that many channels.
  void check(std::size_t channels) const;
  /// `x` holds any number of rows of channels. `y` may be `x`.
  void apply(std::span<const float> x, float* y) const;
};

}  // namespace neuma::nn
