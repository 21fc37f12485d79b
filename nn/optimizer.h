// Optimizers, with PyTorch's definitions. kernels/update.h has the equations.
#pragma once

namespace neuma::nn {

struct Optimizer {
  enum class Kind { sgd, adam };
  Kind kind = Kind::adam;
  double rate = 0.001;  // The learning rate.
  double beta1 = 0.9;   // The momentum.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double l2 = 0;     // Adds l2 w to the gradient.
  double decay = 0;  // Shrinks w by rate x decay, apart from the gradient.
};

struct Sgd : Optimizer {
  explicit Sgd(double learning_rate, double momentum = 0, double weight_decay = 0)
      : Optimizer{.kind = Kind::sgd, .rate = learning_rate, .beta1 = momentum, .l2 = weight_decay} {
  }
};

/// Kingma and Ba, "Adam: A Method for Stochastic Optimization".
struct Adam : Optimizer {
  explicit Adam(double learning_rate = 0.001) : Optimizer{.rate = learning_rate} {}
};

/// Loshchilov and Hutter, "Decoupled Weight Decay Regularization".
struct AdamW : Optimizer {
  explicit AdamW(double learning_rate = 0.001, double weight_decay = 0.01)
      : Optimizer{.rate = learning_rate, .decay = weight_decay} {}
};

}  // namespace neuma::nn
