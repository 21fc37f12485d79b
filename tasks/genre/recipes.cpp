#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/descriptors.h>
#include <neuma/base/text.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/blocks.h>
#include <neuma/tasks/genre/familiarity.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/train/fit.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cmath>

namespace neuma::genre {
namespace {

namespace beat = audio::beat;

/// Names as ranges of frequency, for `bands` mel bands of `width` channels each.
std::vector<std::string> range_names(std::size_t ranges, std::size_t bands, std::size_t width) {
  const auto corners = audio::mel_frequencies(bands + 2, audio::lowest_band, audio::highest_band,
                                              audio::MelScale::htk);
  const auto edge = [&](std::size_t band) {
    return fixed((corners[band] + corners[band + 1]) / 2, 0);
  };
  std::vector<std::string> names;
  for (std::size_t range = 0; range < ranges; ++range) {
    const std::size_t first = range * bands / ranges, end = (range + 1) * bands / ranges;
    names.resize(end * width, cat(edge(first), " to ", edge(end), " Hz"));
  }
  return names;
}

train::FitOptions fit_options(const Run& run) {
  return {.epochs = run.settings.count("epochs"),
          .batch = run.settings.count("batch"),
          .seed = run.seed(),
          .monitor = run.monitor};
}

/// Sigmoids under a squared error need about 120 steps for each output, however few the samples.
std::size_t usual_epochs(const train::Dataset& training, std::size_t batch) {
  const std::size_t outputs = training.labels.size() == 2 ? 1 : training.labels.size();
  const std::size_t steps = std::max<std::size_t>((training.size() + batch - 1) / batch, 1);
  return std::max<std::size_t>(40, (120 * outputs + steps - 1) / steps);
}

class MlpRecipe final : public AudioRecipe {
 public:
  std::string_view name() const override { return "genre-mlp"; }
  std::string_view summary() const override {
    return "Weil's network on beat matrices: 768-300-1, or 768-350-N for more labels";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::count("epochs", 0, "passes through the data; 0 is 40, or more for a small set", 0),
        Setting::count("batch", 32, "samples in a step"),
        Setting::real("rate", 0.01, "the learning rate")};
  }
  Json features(const Settings& /*settings*/) const override { return features_named("beat"); }
  nn::Shape shape(const Json& /*features*/) const override { return {beat::size}; }
  std::vector<std::string> meanings(const Json& /*features*/) const override {
    return range_names(8, beat::bands, beat::bins);
  }

  void listen(Player play, const audio::GateOptions& gate, bool /*augment*/,
              ClipSink take) const override {
    audio::BeatAnalyzer analyzer(beat::rate, gate);
    const auto keep = [&](std::span<const float> matrix) {
      take(analyzer.block(), {matrix.begin(), matrix.end()}, false);
    };
    play([&](std::span<const float> samples) { analyzer.push(samples, keep); });
    analyzer.finish(keep);
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const std::size_t labels = training.labels.size();
    nn::Model network({beat::size},
                      {nn::Dense(labels == 2 ? 300 : 350), nn::Sigmoid(),
                       nn::Dense(labels == 2 ? 1 : labels), nn::Sigmoid()},
                      run.seed());
    train::FitOptions options = fit_options(run);
    if (options.epochs == 0) options.epochs = usual_epochs(training, options.batch);
    options.loss = nn::Mse();
    options.optimizer = nn::Sgd(run.settings.real("rate"), 0.9);
    train::fit(network, training, options);
    nn::ModelFile model(network);
    learn_familiarity(model, training, run.seed());
    return model;
  }
};

class ElmanRecipe final : public AudioRecipe {
 public:
  std::string_view name() const override { return "genre-elman"; }
  std::string_view summary() const override {
    return "Weil's recurrent network on 900 spectra: 70-50-N, with an error at every step";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("epochs", 500,
                           "passes through the data, each with one stretch of every block"),
            Setting::count("batch", 32, "sequences in a step"),
            Setting::real("rate", 0.01, "the first learning rate, which falls to zero"),
            Setting::count("crop", 30, "train on random stretches of so many spectra", 1,
                           beat::frames)};
  }
  std::vector<Setting> scoring_settings() const override {
    return {threshold_setting,
            Setting::choice("steps", "all|second-half", "the outputs to average")};
  }
  Json features(const Settings& /*settings*/) const override { return features_named("spectrum"); }
  nn::Shape shape(const Json& /*features*/) const override {
    return {beat::frames, spectrum_bands};
  }
  std::vector<std::string> meanings(const Json& /*features*/) const override {
    return range_names(10, spectrum_bands, 1);
  }

  /// A short block repeats its spectra.
  void listen(Player play, const audio::GateOptions& gate, bool /*augment*/,
              ClipSink take) const override {
    for_each_block(play, gate, [&](std::span<const float> samples, const audio::Block& block) {
      take(block, sequence_of(samples), false);
    });
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::Model network({nn::any_length, spectrum_bands},
                      {nn::Elman(50), nn::Dense(training.labels.size()), nn::Softmax()},
                      run.seed());
    train::FitOptions options = fit_options(run);
    options.loss = nn::CrossEntropy();
    options.optimizer = nn::Adam(run.settings.real("rate"));
    options.schedule = {train::Schedule::Kind::cosine};
    options.clip = 1;
    options.crop = run.settings.count("crop");
    train::fit(network, training, options);
    return nn::ModelFile(network);
  }

  nn::Tensor outputs(const nn::ModelFile& model, const train::Dataset& data,
                     const Run& run) const override {
    return train::score(model.part("network"), data, run.settings.text("steps") == "all" ? 0 : 0.5);
  }
};

/// Gives samples as a record player at `percent` of its speed would.
audio::Resampler player_at(int percent) {
  return {beat::rate * percent / 100, beat::rate, audio::highest_band,
          audio::Resampler::Aliases::above_highest};
}

/// 1 from eight blocks up, and less below. Deviations measured on fewer are often far too small,
/// and would leave every other block outside the kernel's reach.
float plenty(const train::Dataset& training) {
  float blocks = 0;
  for (const train::Sample& sample : training.samples) blocks += sample.augmented ? 0 : 1;
  return std::min(blocks / 8, 1.0F);
}

/// Standardises, and then weighs each group of descriptors alike, however many numbers it has. The
/// variances add up to 1.
nn::Scaler group_scaler(const train::Dataset& training) {
  nn::Scaler scaler = train::fit_scaler(training);
  const std::vector<std::size_t> ends = audio::descriptors_of({}).group_ends;
  for (std::size_t group = 0, first = 0; group < ends.size(); first = ends[group++]) {
    const float crowding = std::sqrt(static_cast<float>((ends[group] - first) * ends.size()));
    const auto deviations = std::span(scaler.deviation).subspan(first, ends[group] - first);
    float mean = 0;
    for (const float deviation : deviations)
      mean += deviation / static_cast<float>(deviations.size());
    // A descriptor that barely varies in training must not decide everything afterwards.
    const float least = std::max((1 - plenty(training)) * mean, 1e-3F);
    for (float& deviation : deviations) deviation = crowding * std::max(deviation, least);
  }
  return scaler;
}

class BestRecipe final : public AudioRecipe {
  static constexpr std::size_t hearings = 4;  // Of each block, in training.

 public:
  std::string_view name() const override { return "genre"; }
  std::string_view summary() const override {
    return "our best for genre: kernel ridge on timbre, rhythm and tonality";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("centres", 768, "the most training samples that the model keeps", 1,
                           nn::KernelRidge::most_centres),
            Setting::real("penalty", 0.5, "larger makes the model smoother", 1e-6, 1e6)};
  }
  Json features(const Settings& /*settings*/) const override {
    return features_named("descriptors");
  }
  nn::Shape shape(const Json& /*features*/) const override { return {audio::descriptor_count}; }
  std::vector<std::string> meanings(const Json& /*features*/) const override {
    const audio::Descriptors layout = audio::descriptors_of({});
    std::vector<std::string> names;
    for (std::size_t group = 0; group < layout.group_ends.size(); ++group)
      names.resize(layout.group_ends[group], layout.group_names[group]);
    return names;
  }

  /// Training also hears each block a semitone slower and faster, and its middle 8 s alone, so that
  /// neither a DJ's pitch control nor the length of a clip decides the label.
  void listen(Player play, const audio::GateOptions& gate, bool augment,
              ClipSink take) const override {
    for_each_block(play, gate, [&](std::span<const float> samples, const audio::Block& block) {
      take(block, audio::descriptors_of(samples).values, false);
      if (!augment) return;
      static const audio::Resampler players[] = {player_at(94), player_at(106)};
      for (const audio::Resampler& player : players)
        take(block, audio::descriptors_of(player.whole(samples)).values, true);
      const std::size_t length = std::min<std::size_t>(samples.size(), 8 * beat::rate);
      take(block,
           audio::descriptors_of(samples.subspan((samples.size() - length) / 2, length)).values,
           true);
    });
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const nn::Scaler scaler = group_scaler(training);
    auto ridge = std::make_shared<nn::KernelRidge>(nn::KernelRidge::classifier(
        train::scaled_inputs(training, scaler), training.classes(), training.labels.size(),
        {.gamma = 0.5F * plenty(training),
         .penalty = static_cast<float>(run.settings.real("penalty")),
         .centres = run.settings.count("centres"),
         .seed = run.seed(),
         .family_size = training.samples.back().augmented ? hearings : 1}));
    ridge->scaler = scaler;
    nn::ModelFile model;
    model.add("ridge", ridge);
    learn_familiarity(model, training, run.seed());
    return model;
  }
};

train::Dataset load_for(const Recipe& recipe, const std::string& folder, train::Monitor& monitor) {
  return recipe.load({.path = folder}, {settings_for(recipe), &monitor});
}

}  // namespace

const Recipe& mlp_recipe() {
  static const MlpRecipe recipe;
  return recipe;
}

const Recipe& elman_recipe() {
  static const ElmanRecipe recipe;
  return recipe;
}

const Recipe& best_recipe() {
  static const BestRecipe recipe;
  return recipe;
}

train::Dataset load(const std::string& folder, train::Monitor& monitor) {
  return load_for(mlp_recipe(), folder, monitor);
}

train::Dataset load_spectra(const std::string& folder, train::Monitor& monitor) {
  return load_for(elman_recipe(), folder, monitor);
}

}  // namespace neuma::genre
