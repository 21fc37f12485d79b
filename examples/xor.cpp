// The smallest program: a network learns exclusive or, which no single neuron can.
#include <neuma/nn/layers.h>
#include <neuma/train/fit.h>

#include <cstdio>

using namespace neuma;

int main() {
  const nn::Tensor x({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1});
  const nn::Tensor y({4, 1}, {0, 1, 1, 0});

  nn::Model model({2}, {nn::Dense(4), nn::Tanh(), nn::Dense(1), nn::Sigmoid()});
  train::fit(model, train::Dataset::of_targets(x, y),
             {.loss = nn::BinaryCrossEntropy(), .optimizer = nn::Sgd(0.5, 0.9), .epochs = 300});

  const nn::Tensor answers = model.predict(x);
  std::puts("synthetic data: the four cases of exclusive or");
  for (std::size_t i = 0; i < 4; ++i)
    std::printf("%g xor %g = %.3f\n", x(i, 0), x(i, 1), answers[i]);
}
