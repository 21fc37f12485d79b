#include <neuma/audio/descriptors.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/targets.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cmath>

namespace neuma::genre {
namespace {

namespace beat = audio::beat;

/// Gives samples as a record player at `percent` of its speed would.
audio::Resampler player_at(int percent) {
  return {beat::rate * percent / 100, beat::rate, audio::highest_band,
          audio::Resampler::Aliases::above_highest};
}

/// Standardises, and then weighs each group of descriptors alike, however many numbers it has. The
/// variances add up to 1. No deviation falls below `shrinkage` times the mean of its group's.
nn::Scaler group_scaler(const train::Dataset& training, float shrinkage) {
  nn::Scaler scaler = train::fit_scaler(training);
  const std::vector<std::size_t> ends = audio::descriptors_of({}).group_ends;
  for (std::size_t group = 0, first = 0; group < ends.size(); first = ends[group++]) {
    const float crowding = std::sqrt(static_cast<float>((ends[group] - first) * ends.size()));
    const auto deviations = std::span(scaler.deviation).subspan(first, ends[group] - first);
    float mean = 0;
    for (const float deviation : deviations)
      mean += deviation / static_cast<float>(deviations.size());
    // A descriptor that barely varies in training must not decide everything afterwards.
    const float least = std::max(shrinkage * mean, 1e-3F);
    for (float& deviation : deviations) deviation = crowding * std::max(deviation, least);
  }
  return scaler;
}

nn::KernelRidge fit_ridge(const nn::Tensor& x, const train::Dataset& data,
                          const nn::KernelRidgeOptions& options) {
  const train::Task task = train::task_of(data.features);
  if (task == train::Task::classes)
    return nn::KernelRidge::classifier(x, data.classes(), data.labels.size(), options);
  const auto fit = task == train::Task::tags ? nn::KernelRidge::tagger : nn::KernelRidge::regressor;
  return fit(x, train::targets_of(data), options);
}

class BestRecipe final : public AudioRecipe {
  static constexpr std::size_t augmentations = 3;  // Of each block, in `samples_of`.

 public:
  BestRecipe() : AudioRecipe("descriptors") {}
  std::string_view name() const override { return "genre"; }
  std::string_view summary() const override {
    return "our best for genre: kernel ridge on timbre, rhythm and tonality";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("centres", 768, "the most training samples that the model keeps", 1,
                           nn::KernelRidge::most_centres),
            Setting::real("penalty", 0.5, "larger makes the model smoother", 1e-6, 1e6),
            task_setting, target_setting, threshold_setting};
  }
  void name_features(const nn::ModelFile& /*model*/, train::Dataset& data) const override {
    const audio::Descriptors layout = audio::descriptors_of({});
    data.columns.clear();
    for (std::size_t group = 0; group < layout.group_ends.size(); ++group)
      data.columns.resize(layout.group_ends[group], layout.group_names[group]);
  }

  /// Training also hears each block a semitone slower and faster, and its middle 8 s alone, so that
  /// neither a DJ's pitch control nor the length of a clip decides the label.
  std::vector<std::vector<float>> samples_of(std::span<const float> block,
                                             bool augment) const override {
    std::vector<std::vector<float>> all = {audio::descriptors_of(block).values};
    if (!augment) return all;
    static const audio::Resampler players[] = {player_at(94), player_at(106)};
    for (const audio::Resampler& player : players)
      all.push_back(audio::descriptors_of(player.whole(block)).values);
    const std::size_t length = std::min<std::size_t>(block.size(), 8 * beat::rate);
    all.push_back(audio::descriptors_of(block.subspan((block.size() - length) / 2, length)).values);
    return all;
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const auto blocks = std::ranges::count(training.samples, false, &train::Sample::augmented);
    // Deviations measured on under eight blocks are often far too small, and would leave every
    // other block outside the kernel's reach.
    const float shrinkage = 1 - std::min(static_cast<float>(blocks) / 8, 1.0F);
    const nn::Scaler scaler = group_scaler(training, shrinkage);
    auto ridge = std::make_shared<nn::KernelRidge>(
        fit_ridge(train::scaled_inputs(training, scaler), training,
                  {.gamma = 0.5F * (1 - shrinkage),
                   .penalty = static_cast<float>(run.settings.real("penalty")),
                   .centres = run.settings.count("centres"),
                   .seed = run.seed(),
                   .family_size = training.samples.back().augmented ? 1 + augmentations : 1}));
    ridge->scaler = scaler;
    nn::ModelFile model;
    model.add("ridge", ridge);
    train::learn_familiarity(model, training, run.seed());
    return model;
  }
};

}  // namespace

const Recipe& best_recipe() {
  static const BestRecipe recipe;
  return recipe;
}

}  // namespace neuma::genre
