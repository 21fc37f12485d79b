#pragma once

#include <neuma/nn/kernels/update.h>
#include <neuma/nn/loss.h>
#include <neuma/nn/optimizer.h>
#include <neuma/nn/program.h>

namespace neuma::nn {

/// Where in a graph a loss is taken. A cross-entropy takes the logits, since after a softmax or a
/// sigmoid small probabilities have lost their digits; such a last layer is then left out.
struct LossPoint {
  std::size_t layers;  // Those that run.
  Graph::Value value;

  LossPoint(const Graph& graph, const Loss& loss);
};

/// Training steps: forward, loss, backward and the optimizer. After construction nothing is
/// allocated. Inside `with_workers`, steps use all threads. `train::fit` is the loop around it.
class Trainer final : private Backward {
 public:
  struct Options {
    Loss loss;
    Optimizer optimizer;
    std::size_t batch = 32;  // The most samples in a step.
    std::size_t time = 1;    // The most steps, for inputs of any length.
    double clip = 0;         // If above zero, the largest norm of the whole gradient.
    std::uint64_t seed = 1;  // For dropout.
  };

  /// The model must outlive the trainer.
  Trainer(Model& model, const Options& options);

  /// Changes the weights, at `pace` times the optimizer's rate, and returns the loss from before.
  /// A loss that is NaN or infinite throws, and changes nothing.
  MeanLoss step(std::span<const Input> x, const Targets& targets, double pace = 1);
  MeanLoss step(const Input& x, const Targets& targets, double pace = 1) {
    return step({&x, 1}, targets, pace);
  }

  /// The loss alone: as in inference, or as the next step would find it, with its dropout.
  MeanLoss loss(std::span<const Input> x, const Targets& targets, bool as_in_training = false);
  /// The next step's gradient, laid out like the model's weights. No weight changes.
  std::span<const float> gradient(std::span<const Input> x, const Targets& targets);
  /// What the last loss was taken of: the outputs, or the logits before a last softmax or sigmoid.
  const Values& scores() const { return program_.value(point_.value); }

  /// The optimizer's memory, for checkpoints.
  std::span<float> moments() { return moments_; }
  std::uint64_t steps = 0;

 private:
  void run_backward(bool learn, bool fused);
  void finish_layer(bool fused);
  void apply_update(std::size_t parameter);
  void prepare_update(double pace);
  float* gradient(std::size_t n) override;
  void affine(std::size_t n, ConstMatrix x, ConstMatrix dy) override;
  float* measured(std::size_t n) override;

  struct PendingProduct {
    std::size_t parameter;
    ConstMatrix x, dy;
  };

  Model& model_;
  Options options_;
  Program program_;
  LossPoint point_;
  bool shares_weights_ = false;
  PagedFloats gradients_, moments_;
  Floats parts_;
  Update update_{};
  TrainingKernels kernels_{};

  // The backward pass in progress.
  const Graph::Node* node_ = nullptr;
  bool learning_ = false;
  std::vector<bool> has_gradient_;
  std::vector<PendingProduct> pending_;
};

}  // namespace neuma::nn
