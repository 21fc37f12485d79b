#include <neuma/base/text.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/precision.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/fit.h>

#include <algorithm>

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
          .monitor = run.monitor,
          .precision = precision_of(run.settings)};
}

/// Sigmoids under a squared error need about 120 steps for each output, however few the samples.
std::size_t usual_epochs(const train::Dataset& training, std::size_t batch) {
  const std::size_t outputs = training.labels.size() == 2 ? 1 : training.labels.size();
  const std::size_t steps = std::max<std::size_t>((training.size() + batch - 1) / batch, 1);
  return std::max<std::size_t>(40, (120 * outputs + steps - 1) / steps);
}

class MlpRecipe final : public AudioRecipe {
 public:
  MlpRecipe() : AudioRecipe("beat") {}
  std::string_view name() const override { return "genre-mlp"; }
  std::string_view summary() const override {
    return "Weil's network on beat matrices: 768-300-1, or 768-350-N for more labels";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::count("epochs", 0, "passes through the data; 0 is 40, or more for a small set", 0),
        Setting::count("batch", 32, "samples in a step"),
        Setting::count("units", 0, "in the hidden layer; 0 is 300, or 350 for more than two labels",
                       0, 1 << 14),
        Setting::real("rate", 0.01, "the learning rate"),
        precision_setting,
        threshold_setting};
  }
  void name_features(const nn::ModelFile& /*model*/, train::Dataset& data) const override {
    data.columns = range_names(8, beat::bands, beat::bins);
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const std::size_t labels = training.labels.size();
    std::size_t units = run.settings.count("units");
    if (units == 0) units = labels == 2 ? 300 : 350;
    nn::Model network(
        {beat::size},
        {nn::Dense(units), nn::Sigmoid(), nn::Dense(labels == 2 ? 1 : labels), nn::Sigmoid()},
        run.seed());
    train::FitOptions options = fit_options(run);
    if (options.epochs == 0) options.epochs = usual_epochs(training, options.batch);
    options.loss = nn::Mse();
    options.optimizer = nn::Sgd(run.settings.real("rate"), 0.9);
    train::fit(network, training, options);
    nn::ModelFile model(network);
    train::learn_familiarity(model, training, run.seed());
    return model;
  }
};

class ElmanRecipe final : public AudioRecipe {
 public:
  ElmanRecipe() : AudioRecipe("spectrum") {}
  std::string_view name() const override { return "genre-elman"; }
  std::string_view summary() const override {
    return "Weil's recurrent network on 900 spectra: 70-50-N, with an error at every step";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::count("epochs", 500,
                       "passes through the data, each with one stretch of every block"),
        Setting::count("batch", 32, "sequences in a step"),
        Setting::real("rate", 0.01, "the first learning rate, which falls to zero"),
        Setting::count("crop", 30, "train on random stretches of so many spectra", 1, beat::frames),
        precision_setting,
        threshold_setting,
        Setting::choice("steps", "all|second-half", "the outputs to average").for_scoring()};
  }
  void name_features(const nn::ModelFile& /*model*/, train::Dataset& data) const override {
    data.columns = range_names(10, audio::spectrum_bands, 1);
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::Model network({nn::any_length, audio::spectrum_bands},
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

}  // namespace

const Recipe& mlp_recipe() {
  static const MlpRecipe recipe;
  return recipe;
}

const Recipe& elman_recipe() {
  static const ElmanRecipe recipe;
  return recipe;
}

train::Dataset load(const std::string& folder, train::Monitor& monitor) {
  return mlp_recipe().load({folder}, {settings_for(mlp_recipe()), &monitor});
}

train::Dataset load_spectra(const std::string& folder, train::Monitor& monitor) {
  return elman_recipe().load({folder}, {settings_for(elman_recipe()), &monitor});
}

}  // namespace neuma::genre
