// Losses. A row is one sample, or one step of a sequence. Its loss is summed over its outputs; a
// batch's is the weighted mean over its rows, padding left out.
#pragma once

#include <neuma/nn/pass.h>

namespace neuma::nn {

struct Loss {
  enum class Kind { squared_error, binary_cross_entropy, cross_entropy };
  Kind kind = Kind::cross_entropy;
  std::size_t groups = 1;

  /// The targets that one row of `outputs` takes.
  std::size_t targets_per_row(std::size_t outputs) const {
    return kind == Kind::cross_entropy ? groups : outputs;
  }
};

/// sum (y - t)^2
struct Mse : Loss {
  Mse() : Loss{Kind::squared_error} {}
};

/// -sum (t ln p + (1 - t) ln(1 - p)). The model ends in `Sigmoid`, or else gives logits.
struct BinaryCrossEntropy : Loss {
  BinaryCrossEntropy() : Loss{Kind::binary_cross_entropy} {}
};

/// -ln p[t], where t is the number of a class; a negative t is left out. The model ends in
/// `Softmax`, or else gives logits. A row of logits may hold several equal groups, each a choice of
/// its own with its own target; each then counts as a row.
struct CrossEntropy : Loss {
  explicit CrossEntropy(std::size_t choices = 1) : Loss{Kind::cross_entropy, choices} {}
};

/// What a batch should give: `targets_per_row` values for each row and, unless all rows count
/// alike, a weight for each.
struct Targets {
  std::span<const float> values;
  std::span<const float> weights;
};

struct MeanLoss {
  double mean = 0;
  double weight = 0;  // The sum of the rows' weights, for pooling batches.
};

/// The loss of the outputs or logits `y`. Writes its gradient to `dy`.
MeanLoss compute_loss(const Loss& loss, const Values& y, const Targets& targets, float* dy);

}  // namespace neuma::nn
