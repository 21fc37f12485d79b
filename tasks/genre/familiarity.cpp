#include <neuma/base/error.h>
#include <neuma/base/function_ref.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/tasks/genre/familiarity.h>
#include <neuma/train/prepare.h>

#include <algorithm>

namespace neuma::genre {
namespace {

constexpr std::size_t most_landmarks = 96, nearest = 3;
constexpr double familiar_share = 0.98;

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

nn::Tensor inputs_for(const nn::ModelFile& model, const train::Dataset& data) {
  return train::scaled_inputs(data, model.parts().at(0).predictor->scaler);
}

}  // namespace

void learn_familiarity(nn::ModelFile& model, const train::Dataset& training, std::uint64_t seed) {
  std::vector<std::size_t> real;
  for (std::size_t i = 0; i < training.size(); ++i) {
    if (!training.samples[i].augmented) real.push_back(i);
  }
  const train::Dataset data = training.subset(real);
  const nn::Tensor x = inputs_for(model, data);
  const std::vector<std::size_t> chosen = nn::draw_by_turns(
      nn::rows_by_class(data.classes(), data.size(), data.labels.size()), most_landmarks, seed);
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

Json judge_familiarity(const nn::ModelFile& model, const train::Dataset& file) {
  if (model.extras.find("landmarks") == nullptr) return Json::object();
  const nn::Tensor x = inputs_for(model, file);
  const nn::Tensor landmarks = model.extras.floats("landmarks", {nn::any_length, x.columns()});
  const float limit = model.extras.floats("strangeness_limit", {1})[0];
  if (landmarks.rows() == 0) fail("the model's list of landmarks is empty");
  const std::vector<nn::Neighbour> neighbours = nn::nearest_neighbours(landmarks, x, nearest);
  const std::size_t each = neighbours.size() / x.rows();
  std::size_t strange = 0;
  for (std::size_t i = 0; i < x.rows(); ++i) {
    strange += strangeness({&neighbours[i * each], each}, [](std::size_t) { return true; }) > limit;
  }
  return Json::object({{"unfamiliar", 2 * strange > x.rows()}});
}

}  // namespace neuma::genre
