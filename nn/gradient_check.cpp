#include <neuma/base/random.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/nn/trainer.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {

GradientCheck check_gradients(Model model, std::span<const Input> inputs, const Targets& targets,
                              const AnyLoss& loss, std::size_t probes) {
  Trainer::Options options{.loss = loss, .batch = 1};
  for (const Input& input : inputs) {
    options.batch = input.batch;
    options.time = std::max(options.time, input.time);
  }
  Trainer trainer(model, options);
  const float* const gradient = trainer.gradient(inputs, targets).data();
  const double centre = trainer.loss(inputs, targets, true).mean;

  GradientCheck worst;
  Random random(1);
  for (std::size_t p = 0; p < model.graph().parameters().size(); ++p) {
    const Parameter& parameter = model.graph().parameters()[p];
    if (parameter.kind == Parameter::Kind::buffer) continue;
    float* const memory = model.weights().data() + model.graph().offset(p);
    const Tensor analytic = parameter.fetch(gradient + model.graph().offset(p));
    Tensor weights = parameter.fetch(memory);
    const auto loss_with = [&](std::size_t i, float shift) {
      const float original = weights[i];
      weights[i] += shift;
      parameter.store(weights, memory);
      const double result = trainer.loss(inputs, targets, true).mean;
      weights[i] = original;
      parameter.store(weights, memory);
      return result;
    };

    // Rounding in the loss sets a floor under the gradients that can be told from zero.
    double scale = 0.005 * std::abs(centre) + 1e-12;
    for (const float value : analytic) scale = std::max<double>(scale, std::abs(value));
    std::vector<std::size_t> chosen = random.permutation(weights.size());
    chosen.resize(std::min(probes, chosen.size()));
    for (const std::size_t i : chosen) {
      // A long step may cross the kink of a ReLU or a maximum, and a short one drowns in rounding.
      double error = INFINITY;
      for (const float h : {1e-2F, 2e-3F, 3e-4F}) {
        const double numeric = (loss_with(i, h) - loss_with(i, -h)) / (2 * h);
        error = std::min(error, std::abs(numeric - analytic[i]) / scale);
        if (error < 1e-3) break;
      }
      if (error > worst.error) worst = {error, parameter.name};
    }
  }
  return worst;
}

}  // namespace neuma::nn
