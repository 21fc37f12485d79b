#include <neuma/nn/layers.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/networks.h>

#include <algorithm>

namespace neuma::composer {
namespace {

/// With Keras's epsilon.
nn::BatchNorm norm() { return nn::BatchNorm(0.001); }

/// Annealing is short, so a resumed run repeats it, and it is no part of the learning curve.
class ProgressOnly : public train::Monitor {
 public:
  explicit ProgressOnly(train::Monitor& monitor) : monitor_(monitor) {}
  void progress(std::string_view /*stage*/, std::size_t done, std::size_t total,
                std::string_view detail) override {
    monitor_.progress("annealing", done, total, detail);
  }

 private:
  train::Monitor& monitor_;
};

}  // namespace

nn::Layers lstm_layers(std::size_t classes) {
  return {norm(),
          nn::Lstm(15, {.dropout = 0.4F}),
          norm(),
          nn::Dropout(0.4),
          nn::Lstm(5, {.output = nn::Steps::last, .dropout = 0.4F}),
          norm(),
          nn::Dropout(0.5),
          norm(),
          nn::Dense(classes),
          nn::Softmax()};
}

nn::Layers cnn_layers(std::size_t classes) {
  // The features come in as channels, so that each is standardised by itself, and become steps.
  nn::Layers all = {nn::Unflatten(feature_count), norm()};
  const auto add = [&](const nn::Layers& more) {
    for (const nn::AnyLayer& layer : more) all.push_back(layer);
  };
  const auto convolve_twice = [&](std::size_t filters) {
    for (int n = 0; n < 2; ++n) add({nn::Conv1d(filters, 3), nn::Relu(), norm()});
  };
  convolve_twice(64);
  add({nn::MaxPool(2), nn::Dropout(0.2)});
  convolve_twice(128);
  add({nn::MaxPool(2), nn::Dropout(0.3)});
  convolve_twice(256);
  add({nn::GlobalAveragePool(), nn::Dropout(0.4)});
  add({nn::Dense(128), nn::Relu(), norm(), nn::Dropout(0.5)});
  add({nn::Dense(64), nn::Relu(), norm(), nn::Dropout(0.5)});
  add({nn::Dense(classes), nn::Softmax()});
  return all;
}

train::FitOptions fit_options(const Hyperparameters& hyper, train::Monitor& monitor,
                              std::uint64_t seed) {
  return {
      .loss = nn::CrossEntropy(),
      .optimizer = nn::Adam(hyper.learning_rate),
      .epochs = hyper.epochs,
      .batch = 64,
      .seed = seed,
      .schedule = {.kind = train::Schedule::Kind::plateau, .patience = (hyper.patience + 2) / 3},
      .patience = hyper.patience,
      .smote = true,
      .validation_share = 0.1,
      .monitor = &monitor};
}

void anneal(nn::Model& model, const train::Dataset& data, train::FitOptions options,
            const train::History& history) {
  options.epochs = std::min(options.patience, options.epochs - history.epochs.size());
  if (options.epochs == 0) return;
  options.patience = 0;
  options.schedule = {.kind = train::Schedule::Kind::cosine};
  ProgressOnly monitor(*options.monitor);
  options.monitor = &monitor;
  train::fit(model, data, options);
}

}  // namespace neuma::composer
