#include <neuma/nn/classic/calibration.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/softmax.h>

#include <algorithm>

namespace neuma::nn {
namespace {

Tensor with_ones(const Tensor& x) {
  Tensor wider({x.rows(), x.columns() + 1});
  std::fill(wider.begin(), wider.end(), 1.0F);
  for (std::size_t i = 0; i < x.rows(); ++i) std::ranges::copy(x.row(i), &wider(i, 0));
  return wider;
}

/// The gradient of the cross-entropy by the logits: the probabilities, less what they become once
/// it is known which classes a row may have.
Tensor logit_gradients(Tensor logits, const Tensor& classes) {
  for (std::size_t i = 0; i < logits.rows(); ++i) {
    const std::span<float> p = logits.row(i);
    to_probabilities(p);
    float allowed = 0;
    for (std::size_t k = 0; k < p.size(); ++k) allowed += classes(i, k) * (p[k] + 1e-20F);
    for (std::size_t k = 0; k < p.size(); ++k)
      p[k] -= allowed > 0 ? classes(i, k) * (p[k] + 1e-20F) / allowed : 1.0F / p.size();
  }
  return logits;
}

/// Bisects the slope of the loss. The prior bounds it where no row is wrong, or none is right.
float best_sharpness(const Tensor& outputs, const Tensor& classes, float usual) {
  float low = usual / 2, high = usual * 3;
  for (int step = 0; step < 10; ++step) {
    const float middle = (low + high) / 2;
    Tensor logits = outputs;
    for (float& value : logits) value *= middle;
    const Tensor gradient = logit_gradients(std::move(logits), classes);
    double slope = (middle - usual) / 4;
    for (std::size_t n = 0; n < outputs.size(); ++n) slope += gradient[n] * outputs[n];
    (slope > 0 ? high : low) = middle;
  }
  return (low + high) / 2;
}

}  // namespace

// The Hessian of each class's weights is at most X^T X / 2 + I, so steps by the inverse of that
// always descend. Nesterov's momentum makes up for their caution.
MatrixScaling::MatrixScaling(const Tensor& outputs, const Tensor& classes, float sharpness)
    : weights_({outputs.columns(), outputs.columns() + 1}) {
  const float best = best_sharpness(outputs, classes, sharpness);
  for (std::size_t k = 0; k < weights_.rows(); ++k) weights_(k, k) = best;
  const Tensor x = with_ones(outputs), columns = transposed(x), prior = weights_;
  const Tensor factor = transposed(inverse_factor(gram(x), 2));
  const Tensor inverse = dots(factor, factor);
  Tensor ahead = weights_;
  for (int step = 0; step < 60; ++step) {
    Tensor gradient = dots(transposed(logit_gradients(dots(x, ahead), classes)), columns);
    for (std::size_t n = 0; n < prior.size(); ++n) gradient[n] += ahead[n] - prior[n];
    const Tensor move = dots(gradient, inverse);
    for (std::size_t n = 0; n < prior.size(); ++n) {
      const float next = ahead[n] - 2 * move[n];
      ahead[n] = next + 0.8F * (next - weights_[n]);
      weights_[n] = next;
    }
  }
}

Tensor MatrixScaling::logits(const Tensor& outputs) const {
  return dots(with_ones(outputs), weights_);
}

Tensor MatrixScaling::probabilities(const Tensor& outputs) const {
  Tensor p = logits(outputs);
  for (std::size_t i = 0; i < p.rows(); ++i) to_probabilities(p.row(i));
  return p;
}

}  // namespace neuma::nn
