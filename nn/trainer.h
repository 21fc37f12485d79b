#pragma once

#include <neuma/nn/compute_precision.h>
#include <neuma/nn/kernels/update.h>
#include <neuma/nn/optimizer.h>
#include <neuma/nn/program.h>

namespace neuma::nn {

/// Training steps: forward, loss, backward and the optimizer. After construction nothing is
/// allocated. Inside `with_workers`, steps use all threads. `train::fit` is the loop around it.
class Trainer final : private Backward {
 public:
  struct Options {
    AnyLoss loss;
    Optimizer optimizer;
    std::size_t batch = 32;  // The most samples in a step.
    std::size_t time = 1;    // The most steps, for inputs of any length.
    double clip = 0;         // If above zero, the largest norm of the whole gradient.
    std::uint64_t seed = 1;  // For dropout.
    /// Each batch is the next chunk of the sequences of the one before, and goes on from its state.
    /// The gradient stops at a chunk's start: truncated backpropagation through time.
    bool carry_state = false;
    ComputePrecision precision = ComputePrecision::f32;
  };

  /// The model must outlive the trainer, and must not be narrowed meanwhile.
  Trainer(Model& model, const Options& options);

  /// Changes the weights, at `rate_scale` times the optimizer's rate, and returns the loss from
  /// before. A loss that is NaN or infinite throws, and changes nothing.
  MeanLoss step(std::span<const Input> x, const Targets& targets, double rate_scale = 1);
  MeanLoss step(const Input& x, const Targets& targets, double rate_scale = 1) {
    return step({&x, 1}, targets, rate_scale);
  }

  /// The loss alone: as in inference, or as the next step would find it, with its dropout.
  MeanLoss loss(std::span<const Input> x, const Targets& targets, bool as_in_training = false);
  /// The next step's gradient, laid out like the model's weights. No weight changes.
  std::span<const float> gradient(std::span<const Input> x, const Targets& targets);
  /// What the last loss was taken of: the outputs, or the logits before a last softmax or sigmoid.
  const Values& scores() const { return program_.output(); }

  /// With `carry_state`: says how many steps lie before the next chunk. Zero starts new sequences.
  void seek(std::uint64_t position) { program_.seek(position); }
  std::span<float> state() { return program_.state(); }

  /// The optimizer's memory, for checkpoints.
  std::span<float> moments() { return moments_; }
  std::uint64_t steps = 0;

 private:
  void run_backward(bool learn, bool fused);
  void finish_layer(bool fused);
  void apply_update(std::size_t parameter);
  void prepare_update(double rate_scale);
  float* gradient(std::size_t n) override;
  void affine(std::size_t n, ConstMatrix x, ConstMatrix dy) override;
  float* buffer(std::size_t n) override;

  using BackwardPass = void (*)(const AnyLayer&, const Pass&, Backward&);
  struct PendingProduct {
    std::size_t parameter;
    ConstMatrix x, dy;
  };

  Model& model_;
  Options options_;
  Program program_;
  std::vector<BackwardPass> backward_passes_;  // For each node of the draft.
  bool shares_weights_ = false;
  PagedFloats gradients_, moments_;
  Floats partial_sums_;
  Update update_{};

  // The backward pass in progress.
  const Graph::Node* node_ = nullptr;
  bool learning_ = false;
  std::vector<bool> has_gradient_;
  std::vector<PendingProduct> pending_;
};

}  // namespace neuma::nn
