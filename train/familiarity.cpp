#include <neuma/base/error.h>
#include <neuma/base/function_ref.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

constexpr std::size_t most_landmarks = 96, nearest = 3;

/// The mean distance to the nearest landmarks that count; zero if none does.
float strangeness(std::span<const nn::Neighbour> by_distance,
                  FunctionRef<bool(std::size_t landmark)> counts) {
  float total = 0;
  std::size_t found = 0;
  for (const auto& [landmark, distance] : by_distance) {
    if (found == nearest || !counts(landmark)) continue;
    total += distance;
    ++found;
  }
  return found > 0 ? total / found : 0;
}

}  // namespace

void learn_familiarity(nn::ModelFile& model, const Dataset& training, std::uint64_t seed,
                       double familiar_share) {
  std::vector<std::size_t> real;
  for (std::size_t i = 0; i < training.size(); ++i) {
    if (!training.samples[i].augmented) real.push_back(i);
  }
  const Dataset data = training.subset(real);
  const nn::Tensor x = scaled_inputs(data, model.parts().at(0).predictor->scaler);
  const std::vector<std::size_t> chosen = nn::draw_by_turns(
      data.labels.empty() ? nn::one_group(data.size())
                          : nn::rows_by_class(data.classes(), data.size(), data.labels.size()),
      most_landmarks, seed);
  const nn::Tensor landmarks = x.select(chosen);

  const std::vector<std::size_t> groups = data.groups();
  const auto group_of = [&](std::size_t i) { return groups[data.samples[i].source]; };
  const std::vector<nn::Neighbour> neighbours = nn::nearest_neighbours(landmarks, x, chosen.size());
  std::vector<float> values(data.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = strangeness(
        {&neighbours[i * chosen.size()], chosen.size()},
        [&](std::size_t landmark) { return group_of(chosen[landmark]) != group_of(i); });
  }
  const auto limit = values.begin() + static_cast<std::ptrdiff_t>(familiar_share * values.size());
  std::nth_element(values.begin(), limit, values.end());
  if (*limit == 0) return;  // All is one group, so there is nothing to compare.
  model.extras.add("landmarks", landmarks);
  model.extras.halve_precision();
  model.extras.add("strangeness_limit", nn::Tensor({1}, {*limit}));
}

bool Familiarity::is_in(const nn::ModelFile& model) {
  return model.extras.find("landmarks") != nullptr;
}

Familiarity::Familiarity(const nn::ModelFile& model, std::size_t size)
    : scaler_(model.parts().at(0).predictor->scaler),
      landmarks_(model.extras.floats("landmarks", {nn::any_length, size})),
      limit_(model.extras.floats("strangeness_limit", {1})[0]),
      scaled_(size),
      squares_(landmarks_.stride()) {
  if (landmarks_.size() == 0) fail("the model's list of landmarks is empty");
}

bool Familiarity::is_strange(std::span<const float> x) {
  scaler_.apply(x, scaled_.data());
  landmarks_.compare(nn::Measure::squared_distance, scaled_.data(), 1, squares_.data());
  const std::size_t count = std::min(nearest, landmarks_.size());
  float* const squares = squares_.data();
  std::partial_sort(squares, squares + count, squares + landmarks_.size());
  float total = 0;
  for (std::size_t i = 0; i < count; ++i) total += std::sqrt(squares[i]);
  return total / count > limit_;
}

}  // namespace neuma::train
