// The genre MLP's gradient, found twice: by the tape of autodiff.h, and by the engine's layers.
// See docs/course/11-autodiff.md.
//
//     examples/autodiff_cost [HIDDEN]     300 hidden neurons
#include <neuma/api/outputs.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include "autodiff.h"
#include "cost.h"
#include <cstdio>

using namespace neuma;
using autodiff::Var;
using std::size_t;

namespace {

constexpr size_t inputs = 768;

/// All of a model's weights in a row: W [hidden, inputs], b, v and c.
std::vector<double> weights_of(const nn::Model& model) {
  std::vector<double> all;
  const nn::Arrays arrays = model.arrays();
  for (const nn::Parameter& parameter : model.graph().parameters()) {
    for (const float weight : arrays.floats(parameter.name, parameter.shape)) all.push_back(weight);
  }
  return all;
}

/// Of the mean squared error, where every target is 1. It begins with those of the weights.
std::vector<double> gradient_by_tape(autodiff::Tape& tape, const std::vector<double>& weights,
                                     size_t hidden, const nn::Tensor& x) {
  tape.clear();  // It keeps its memory.
  for (const double weight : weights) input(tape, weight);
  const auto w = [&](size_t place) { return Var{&tape, place, weights[place]}; };
  const size_t b = hidden * inputs, v = b + hidden, c = v + hidden;
  Var sum = input(tape, 0);
  for (size_t n = 0; n < x.rows(); ++n) {
    Var z = w(c);
    for (size_t j = 0; j < hidden; ++j) {
      Var a = w(b + j);
      for (size_t i = 0; i < inputs; ++i) a = a + w(j * inputs + i) * x(n, i);
      z = z + sigmoid(a) * w(v + j);
    }
    const Var error = sigmoid(z) + -1;
    sum = sum + error * error;
  }
  return gradient(sum * (1.0 / x.rows()));
}

/// The rows of the table, and the bars of the charts.
struct Way {
  train::Group kilobytes, microseconds;

  explicit Way(const char* name) : kilobytes{name}, microseconds{name} {}
  void add(size_t batch, size_t nodes, size_t bytes, const Cost& cost) {
    kilobytes.values.push_back(bytes / 1e3);
    microseconds.values.push_back(cost.median_seconds * 1e6);
    std::printf("%-7s%6zu%9zu%11.1f%13zu%10.3f ms\n", kilobytes.name.c_str(), batch, nodes,
                bytes / 1e3, cost.most_allocations, cost.median_seconds * 1e3);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("autodiff_cost.svg");
  const size_t hidden = Arguments{argc, argv}.whole(1, "HIDDEN", 300, 1, 1000);
  nn::Model model({inputs}, {nn::Dense(hidden), nn::Sigmoid(), nn::Dense(1), nn::Sigmoid()});
  const std::vector<double> weights = weights_of(model);
  const nn::Mse loss;
  Random random(1);

  std::printf("%zu weights, on synthetic inputs.\n", weights.size());
  std::puts("way     batch    nodes  memory/KB  allocations         time");
  Way taped("tape"), engine("engine");
  double difference = 0, largest = 0;
  for (const size_t batch : {1, 2, 4}) {
    nn::Tensor x({batch, inputs});
    for (float& value : x) value = random.normal();

    autodiff::Tape tape;
    std::vector<double> d;
    const Cost of_tape =
        cost_of(5, cpu_time, [&](size_t) { d = gradient_by_tape(tape, weights, hidden, x); });
    const size_t nodes = tape.size() - weights.size();  // Neither way counts the weights.
    taped.add(batch, nodes, nodes * (sizeof(autodiff::Node) + sizeof(double)), of_tape);

    nn::Program plan(model, {.purpose = {.batch = batch, .training = true},
                             .loss = &loss,
                             .rewrites = nn::rewrite_for_training});
    nn::Trainer trainer(model, {.loss = loss, .batch = batch});
    const nn::Input samples(x);
    const std::vector<float> targets(batch, 1);
    std::span<const float> found;
    const Cost of_engine = cost_of(5, cpu_time, [&](size_t) {
      found = trainer.gradient({&samples, 1}, {targets});
    });
    engine.add(batch, plan.calls().size(), plan.arena_size() * sizeof(float), of_engine);

    nn::Model holder = model;  // The gradient is laid out like the weights.
    std::copy(found.begin(), found.end(), holder.weights().begin());
    for (size_t i = 0; const double slope : weights_of(holder)) {
      difference = std::max(difference, std::abs(slope - d[i++]));
      largest = std::max(largest, std::abs(slope));
    }
  }
  std::printf("The gradients differ by %.0e of the largest slope.\n", difference / largest);

  const std::vector<std::string> batches = {"1", "2", "4"};
  train::save_picture(
      "autodiff_cost.svg",
      {train::bar_chart({"Memory", {"batch"}, {.title = "KB, on a log scale", .log = true}},
                        batches, {taped.kilobytes, engine.kilobytes}),
       train::bar_chart({"Time", {"batch"}, {.title = "microseconds, on a log scale", .log = true}},
                        batches, {taped.microseconds, engine.microseconds})});
  std::puts("Saved autodiff_cost.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "autodiff_cost: %s\n", printable(error.what()).c_str());
  return 1;
}
