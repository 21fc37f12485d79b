// Backpropagation in plain loops, with none of the engine: a network learns exclusive or.
// docs/course/1-backpropagation.md derives each line.
//
//     examples/backpropagation [HIDDEN [SPREAD]]     4 hidden neurons; first weights within +-1
//
//     h[j] = tanh(x[0] w[j][0] + x[1] w[j][1] + b[j])      y = sigmoid(sum h[j] v[j] + c)
#include <neuma/api/outputs.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <cmath>
#include <cstdio>

using namespace neuma;

namespace {

struct Case {
  double x[2], target;
};
constexpr Case cases[] = {{{0, 0}, 0}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, 0}};

struct Neuron {
  double w[2], b, v;  // `v` weights its output.
};

/// The weights, or the gradient of the loss by each of them.
struct Network {
  std::vector<Neuron> hidden;
  double c = 0;
};

double activation(const Neuron& neuron, const double (&x)[2]) {
  return math::tanh(x[0] * neuron.w[0] + x[1] * neuron.w[1] + neuron.b);
}

double forward(const Network& network, const double (&x)[2]) {
  double z = network.c;
  for (const Neuron& neuron : network.hidden) z += activation(neuron, x) * neuron.v;
  return 1 / (1 + math::exp(-z));
}

/// The mean cross-entropy.
double loss(const Network& network) {
  double sum = 0;
  for (const auto& [x, target] : cases) {
    const double y = forward(network, x);
    sum -= math::log(target == 1 ? y : 1 - y);
  }
  return sum / std::size(cases);
}

Network backward(const Network& network) {
  Network gradient{std::vector<Neuron>(network.hidden.size())};
  for (const auto& [x, target] : cases) {
    const double dz = (forward(network, x) - target) / std::size(cases);
    gradient.c += dz;
    for (std::size_t j = 0; j < network.hidden.size(); ++j) {
      const double h = activation(network.hidden[j], x);
      const double da = dz * network.hidden[j].v * (1 - h * h);
      gradient.hidden[j].v += dz * h;
      gradient.hidden[j].b += da;
      for (const int i : {0, 1}) gradient.hidden[j].w[i] += da * x[i];
    }
  }
  return gradient;
}

void descend(Network& network, double rate) {
  const Network gradient = backward(network);
  network.c -= rate * gradient.c;
  for (std::size_t j = 0; j < network.hidden.size(); ++j) {
    network.hidden[j].v -= rate * gradient.hidden[j].v;
    network.hidden[j].b -= rate * gradient.hidden[j].b;
    for (const int i : {0, 1}) network.hidden[j].w[i] -= rate * gradient.hidden[j].w[i];
  }
}

/// The slope of the loss along the first weight, found by trying.
double numeric_slope(const Network& network) {
  constexpr double step = 1e-5;
  Network above = network, below = network;
  above.hidden[0].w[0] += step;
  below.hidden[0].w[0] -= step;
  return (loss(above) - loss(below)) / (2 * step);
}

train::Figure answers_chart(const Network& network) {
  constexpr int cells = 60;
  std::vector<float> answers;
  for (int i = 0; i < cells; ++i) {
    for (int j = 0; j < cells; ++j)
      answers.push_back(
          forward(network, {2 * (i + 0.5) / cells - 0.5, 2 * (j + 0.5) / cells - 0.5}));
  }
  return train::heat_map_chart({"The answer for every input", {"x0", -0.5, 1.5}, {"x1", -0.5, 1.5}},
                               answers, cells, "y");
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("backpropagation.svg");
  const Arguments arguments{argc, argv};
  Network network{std::vector<Neuron>(arguments.whole(1, "HIDDEN", 4, 1, 100))};
  const double spread = arguments.number(2, "SPREAD", 1, 0, 3);
  Random random(1);
  for (Neuron& neuron : network.hidden) {
    for (double* weight : {&neuron.w[0], &neuron.w[1], &neuron.b, &neuron.v})
      *weight = random.uniform(-spread, spread);
  }

  std::puts("Synthetic data: the four cases of exclusive or.");
  std::printf("dL/dw: %.6f by backpropagation, %.6f by trying\n", backward(network).hidden[0].w[0],
              numeric_slope(network));
  train::Series curve;
  for (int step = 0; step < 1000; ++step) {
    curve.x.push_back(step);
    curve.y.push_back(loss(network));
    descend(network, 0.5);
  }
  std::printf("loss: %.3f at first, %.3f at last\n", curve.y[0], loss(network));
  for (const auto& [x, target] : cases)
    std::printf("%g xor %g = %.2f\n", x[0], x[1], forward(network, x));

  train::save_picture("backpropagation.svg",
                      {answers_chart(network),
                       train::line_chart({"The loss", {"step"}, {"cross-entropy"}}, {curve})});
  std::puts("Saved backpropagation.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "backpropagation: %s\n", printable(error.what()).c_str());
  return 1;
}
