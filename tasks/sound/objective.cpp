#include <neuma/base/math.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/tasks/sound/objective.h>
#include <neuma/train/target_units.h>
#include <neuma/train/task.h>

#include <algorithm>

namespace neuma::sound {
namespace {

/// -sum t ln p, for probabilities p and targets t that share 1 among the classes.
class SoftCrossEntropy final : public nn::Loss {
 public:
  std::string_view kind() const override { return "cross-entropy"; }
  nn::MeanLoss compute(const nn::LossPass& pass) const override {
    const auto rows = static_cast<float>(pass.y.rows());
    double sum = 0;
    for (std::size_t i = 0; i < pass.y.size(); ++i) {
      const float p = std::max(pass.y.data[i], 1e-30F), t = pass.targets.values[i];
      if (t > 0) sum -= t * math::log(p);
      pass.dy.data[i] = -t / p / rows;
    }
    return {sum / rows, rows};
  }
};

}  // namespace

Objective objective_for(const train::Dataset& data) {
  const std::size_t outputs = train::output_names(data).size();
  std::vector<float> targets(data.size() * outputs);
  switch (train::task_of(data.features)) {
    case train::Task::tags:
      std::ranges::copy(train::targets_of(data), targets.begin());
      return {outputs, {nn::Sigmoid()}, nn::BinaryCrossEntropy(), std::move(targets)};
    case train::Task::numbers: {
      train::Dataset scaled = data;
      const nn::Scaler units = train::standardise_targets(scaled, targets);
      return {outputs, {}, nn::Mse(), std::move(targets), units};
    }
    case train::Task::classes: break;
  }
  for (std::size_t i = 0; i < data.size(); ++i) targets[i * outputs + data.samples[i].label] = 1;
  return {outputs, {nn::Softmax()}, SoftCrossEntropy(), std::move(targets)};
}

}  // namespace neuma::sound
