// Losses. A row is one sample, or one step of a sequence. The built-in losses sum over a row's
// outputs, and take the weighted mean over a batch's rows. docs/extending.md shows how to write
// one.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// What a batch should give: `targets_per_row` values for each row and, unless all count alike, a
/// weight for each step of each sample. A weight of zero masks a step.
struct Targets {
  std::span<const float> values;
  std::span<const float> weights;
};

struct MeanLoss {
  double mean = 0;
  double weight = 0;  // How much the batch counts when batches are pooled.
};

/// One call of a loss. All memory is the engine's.
struct LossPass {
  Values y;  // The outputs, or their logits.
  Targets targets;
  Values dy;  // To overwrite with the gradient of the mean loss by y; zero for padding.
  float* scratch = nullptr;
  /// Where state is carried between chunks, the loss's own, which starts as zeros; otherwise null.
  float* state = nullptr;
  std::uint64_t position = 0;  // The steps of y in earlier chunks.

  /// Of step t of sample b. Padding has none.
  float weight(std::size_t b, std::size_t t) const {
    return t >= y.length(b) ? 0 : targets.weights.empty() ? 1 : targets.weights[b * y.time + t];
  }
};

/// An operation from a model's output and a target to one number. It may span time.
class Loss {
 public:
  /// The function that makes probabilities of logits.
  enum class Link { none, sigmoid, softmax };

  virtual ~Loss() = default;

  /// Its name in messages.
  virtual std::string_view kind() const = 0;
  /// With a link, y holds logits: after a softmax or a sigmoid, small probabilities have lost their
  /// digits, so the model runs without such a last layer. With softmax, targets number classes.
  virtual Link link() const { return Link::none; }
  /// The targets that one row of `outputs` takes.
  virtual std::size_t targets_per_row(std::size_t outputs) const { return outputs; }
  /// The floats of `scratch` and `state` for outputs of up to these sizes.
  virtual Needs needs(const Values& /*y*/) const { return {}; }
  /// The forward and the backward pass, which share most of their work.
  virtual MeanLoss compute(const LossPass& pass) const = 0;

 protected:
  Loss() = default;
  Loss(const Loss&) = default;
  Loss& operator=(const Loss&) = default;
};

/// sum (y - t)^2
class Mse : public Loss {
 public:
  std::string_view kind() const override { return "squared error"; }
  MeanLoss compute(const LossPass& pass) const override;
};

/// -sum (t ln p + (1 - t) ln(1 - p)). The model ends in `Sigmoid`, or else gives logits.
class BinaryCrossEntropy : public Loss {
 public:
  std::string_view kind() const override { return "binary cross-entropy"; }
  Link link() const override { return Link::sigmoid; }
  MeanLoss compute(const LossPass& pass) const override;
};

/// -ln p[t], where t is the number of a class; a negative t is left out. The model ends in
/// `Softmax`, or else gives logits. A row of logits may hold several equal groups, each a choice of
/// its own with its own target; each then counts as a row.
class CrossEntropy : public Loss {
 public:
  explicit CrossEntropy(std::size_t groups = 1) : groups_(groups) {}

  std::string_view kind() const override {
    return groups_ > 1 ? "grouped cross-entropy" : "cross-entropy";
  }
  Link link() const override { return Link::softmax; }
  std::size_t targets_per_row(std::size_t /*outputs*/) const override { return groups_; }
  MeanLoss compute(const LossPass& pass) const override;

 private:
  std::size_t groups_;
};

/// Holds any loss as a value; by default, cross-entropy.
class AnyLoss {
 public:
  AnyLoss();
  template <std::derived_from<Loss> Kind>
  AnyLoss(const Kind& loss) : loss_(static_cast<const Loss*>(new Kind(loss))) {}

  const Loss* operator->() const { return loss_.get(); }
  const Loss& operator*() const { return *loss_; }

 private:
  std::shared_ptr<const Loss> loss_;
};

}  // namespace neuma::nn
