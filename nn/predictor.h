#pragma once

#include <neuma/nn/safetensors.h>
#include <neuma/nn/scaler.h>

namespace neuma::nn {

/// A predictor, as a model file stores it.
struct Part {
  std::string kind;  // "network", "svm", ...
  Json settings;
  Arrays arrays;
};

/// Anything trained, a network or a classic learner: samples in, a row of scores for each out.
class Predictor {
 public:
  virtual ~Predictor() = default;

  Scaler scaler;

  /// The shape of one sample.
  virtual Shape input_shape() const = 0;
  /// Checks the shape of `x`, which is [samples, ...], scales it and computes the scores. Many
  /// threads may call it at once. It starts none itself, but uses the workers of a `with_workers`.
  Tensor predict(const Tensor& x) const;

  /// All but the scaler, which the model file adds.
  virtual Part to_part() const = 0;
  /// Scores for a fixed input, which a model file stores and checks when it is loaded. None
  /// if they would take memory or time out of all proportion to the weights.
  virtual Tensor self_test() const;

 protected:
  /// What any self-test may use, however few the weights.
  static constexpr std::size_t self_test_floats = 1 << 22;

  Predictor() = default;
  Predictor(const Predictor&) = default;
  Predictor(Predictor&&) = default;
  Predictor& operator=(const Predictor&) = default;
  Predictor& operator=(Predictor&&) = default;

  /// The scores for samples that are already scaled.
  virtual Tensor compute(const Tensor& x) const = 0;
};

}  // namespace neuma::nn
