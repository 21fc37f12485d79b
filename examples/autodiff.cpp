// Lesson 1's network again, with no backward pass written for it: autodiff.h finds the gradient.
//
//     c++ -std=c++20 examples/autodiff.cpp && ./a.out
#include "autodiff.h"

#include <cstdio>
#include <random>

using namespace autodiff;

/// The mean cross-entropy on exclusive or. Each hidden neuron has w0, w1, b and v; the last is c.
static Var loss_of(Tape& tape, const std::vector<double>& weights) {
  std::vector<Var> w;
  for (const double weight : weights) w.push_back(input(tape, weight));  // At the places 0, 1, ...
  Var sum = input(tape, 0);
  for (const double x0 : {0, 1}) {
    for (const double x1 : {0, 1}) {
      Var z = w.back();
      for (std::size_t j = 0; j + 1 < w.size(); j += 4)
        z = z + tanh(w[j] * x0 + w[j + 1] * x1 + w[j + 2]) * w[j + 3];
      sum = sum - log(sigmoid(x0 != x1 ? z : z * -1));  // 1 - sigmoid(z) is sigmoid(-z).
    }
  }
  return sum * 0.25;
}

int main() {
  Tape tape;
  const Var a = input(tape, 3), b = input(tape, 2);
  const std::vector<double> slopes = gradient(log(a * b + a));
  std::puts("L = ln(a b + a), at a = 3 and b = 2\nplace  from     slopes     dL/d(place)");
  for (std::size_t n = 0; const Node& node : tape) {
    std::printf("%5zu%4zu%2zu%7.3f%7.3f%13.3f\n", n, node.a, node.b, node.slope_a, node.slope_b,
                slopes[n]);
    ++n;
  }

  std::puts("Synthetic data: the four cases of exclusive or.");
  std::vector<double> weights(17);
  std::mt19937 random(1);
  for (int i = 0; i < 16; ++i) weights[i] = 2.0 * random() / std::mt19937::max() - 1;
  for (int step = 0; step <= 1000; ++step) {
    tape.clear();
    const Var loss = loss_of(tape, weights);
    const std::vector<double> d = gradient(loss);
    if (step == 0) std::printf("%zu nodes; dL/dw: %.6f\n", tape.size(), d[0]);
    if (step % 1000 == 0) std::printf("loss: %.3f at step %d\n", loss.value, step);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 0.5 * d[i];
  }
}
