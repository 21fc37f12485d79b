// Optimizers, with PyTorch's definitions. kernels/update.h has the equations.
#pragma once

namespace neuma::nn {

struct Optimizer {
  enum class Kind { sgd, adam };
  Kind kind = Kind::adam;
  double learning_rate = 0.001;
  double beta1 = 0.9;  // The momentum.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double l2 = 0;            // Adds l2 w to the gradient.
  double weight_decay = 0;  // Shrinks w by this times the learning rate, apart from the gradient.
};

struct Sgd : Optimizer {
  explicit Sgd(double rate, double momentum = 0, double decay = 0)
      : Optimizer{.kind = Kind::sgd, .learning_rate = rate, .beta1 = momentum, .l2 = decay} {}
};

/// Kingma and Ba, "Adam: A Method for Stochastic Optimization".
struct Adam : Optimizer {
  explicit Adam(double rate = 0.001) : Optimizer{.learning_rate = rate} {}
};

/// Loshchilov and Hutter, "Decoupled Weight Decay Regularization".
struct AdamW : Optimizer {
  explicit AdamW(double rate = 0.001, double decay = 0.01)
      : Optimizer{.learning_rate = rate, .weight_decay = decay} {}
};

}  // namespace neuma::nn
