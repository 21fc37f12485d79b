// Backpropagation in plain loops, with none of the engine: a network learns exclusive or.
// docs/course/1-backpropagation.md derives each line. It needs only the standard library:
//
//     c++ -std=c++20 examples/backpropagation.cpp && ./a.out
//     ./a.out [HIDDEN [SPREAD]]     4 hidden neurons; first weights within +-1
//
//     h[j] = tanh(x[0] w[j][0] + x[1] w[j][1] + b[j])      y = sigmoid(sum h[j] v[j] + c)
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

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
  return std::tanh(x[0] * neuron.w[0] + x[1] * neuron.w[1] + neuron.b);
}

double forward(const Network& network, const double (&x)[2]) {
  double z = network.c;
  for (const Neuron& neuron : network.hidden) z += activation(neuron, x) * neuron.v;
  return 1 / (1 + std::exp(-z));
}

/// The mean cross-entropy.
double loss(const Network& network) {
  double sum = 0;
  for (const auto& [x, target] : cases) {
    const double y = forward(network, x);
    sum -= std::log(target == 1 ? y : 1 - y);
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

/// An SVG picture: the answer over the plane from -0.5 to 1.5, and beside it the loss at each step.
bool draw(const char* path, const Network& network, const std::vector<double>& losses) {
  std::FILE* file = std::fopen(path, "w");
  if (file == nullptr) return false;
  std::fputs(R"(<svg xmlns='http://www.w3.org/2000/svg' width='700' height='310' font-size='13'
font-family='Helvetica, Arial, sans-serif'><rect width='700' height='310' rx='6' fill='#fff'/>
<text x='30' y='22'>The answer y: black is 0, white is 1</text>
<text x='144' y='294'>x0</text><text x='10' y='160'>x1</text>
<text x='340' y='22'>The loss</text><text x='496' y='294'>step</text>
<text x='326' y='40'>1</text><text x='326' y='280'>0</text><text x='655' y='294'>1000</text>
<path d='M340 36v240h340' fill='none' stroke='gray'/><g shape-rendering='crispEdges'>
)",
             file);
  for (int i = 0; i < 30; ++i) {
    for (int j = 0; j < 30; ++j) {
      const double y = forward(network, {(i + 0.5) / 15 - 0.5, (j + 0.5) / 15 - 0.5});
      std::fprintf(file, "<path d='M%d %dh8v8h-8z' fill='#%06lx'/>\n", 30 + 8 * i, 268 - 8 * j,
                   std::lround(255 * y) * 0x010101);
    }
  }
  std::fputs("</g><path d='M30 36h240v240h-240z' fill='none' stroke='gray'/>\n", file);
  for (const auto& [x, target] : cases) {
    std::fprintf(file, "<text x='%g' y='%g' fill='#e66100' text-anchor='middle'>(%g, %g)</text>\n",
                 90 + 120 * x[0], 220 - 120 * x[1], x[0], x[1]);
  }
  std::fputs("<polyline fill='none' stroke='#0072b2' stroke-width='2' points='", file);
  for (std::size_t step = 0; step < losses.size(); step += 4)
    std::fprintf(file, "%.1f,%.1f ", 340 + 340.0 * step / losses.size(), 276 - 240 * losses[step]);
  std::fputs("'/></svg>\n", file);
  return std::fclose(file) == 0;
}

/// Not a number, unless all of `text` is one.
double number_in(const char* text) {
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  return end != text && *end == '\0' ? number : NAN;
}

}  // namespace

int main(int argc, char** argv) {
  const double hidden = argc > 1 ? number_in(argv[1]) : 4;
  const double spread = argc > 2 ? number_in(argv[2]) : 1;
  if (!(hidden >= 1 && hidden <= 100 && hidden == std::floor(hidden) && spread >= 0 &&
        spread <= 3)) {
    std::fputs("backpropagation: expected 1 to 100 hidden neurons, and a spread from 0 to 3\n",
               stderr);
    return 1;
  }
  Network network{std::vector<Neuron>(static_cast<std::size_t>(hidden))};
  std::mt19937 random(1);  // Its numbers are the same everywhere.
  for (Neuron& neuron : network.hidden) {
    for (double* weight : {&neuron.w[0], &neuron.w[1], &neuron.b, &neuron.v})
      *weight = spread * (2.0 * random() / std::mt19937::max() - 1);
  }

  std::puts("Synthetic data: the four cases of exclusive or.");
  std::printf("dL/dw: %.6f by backpropagation, %.6f by trying\n", backward(network).hidden[0].w[0],
              numeric_slope(network));
  std::vector<double> losses;
  for (int step = 0; step < 1000; ++step) {
    losses.push_back(loss(network));
    descend(network, 0.5);
  }
  std::printf("loss: %.3f at first, %.3f at last\n", losses[0], loss(network));
  for (const auto& [x, target] : cases)
    std::printf("%g xor %g = %.2f\n", x[0], x[1], forward(network, x));

  if (!draw("backpropagation.svg", network, losses)) {
    std::perror("backpropagation: cannot write backpropagation.svg");
    return 1;
  }
  std::puts("Saved backpropagation.svg.");
}
