// The paper's models. All but the forest standardise the features and then fill up the smaller
// classes with SMOTE, both from the training part alone.
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/networks.h>
#include <neuma/tasks/composer/piece_recipe.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/piece_copies.h>
#include <neuma/tasks/precision.h>
#include <neuma/train/prepare.h>

namespace neuma::composer {
namespace {

class PaperRecipe : public PieceRecipe {
 public:
  nn::Shape shape(const Json& /*features*/) const override { return {feature_count}; }
  train::Dataset load(const DataRequest& request, const Run& run) const override {
    train::Dataset data = PieceRecipe::load(request, run);
    data.columns = feature_names();
    return data;
  }
  Subject subject() const override { return Subject::files; }
  void name_features(const nn::ModelFile& /*model*/, train::Dataset& data) const override {
    data.columns = feature_names();
  }
  std::vector<float> describe_piece(const midi::Score& score,
                                    const Json& /*features*/) const override {
    const Features row = features_of(score);
    return {row.begin(), row.end()};
  }
};

class SvmRecipe : public PaperRecipe {
 public:
  std::string_view name() const override { return "composer-svm"; }
  std::string_view summary() const override {
    return "the paper's RBF support vector machine, on 26 statistics of a MIDI file";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::real("cost", 1, "the price of a file on the wrong side of the margin", 1e-6, 1e6)};
  }
  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const nn::Scaler scaler = train::fit_scaler(training);
    const train::Dataset even = train::smote(training, scaler, run.seed(), *run.monitor);
    nn::Svm svm = nn::Svm::classifier(
        train::scaled_inputs(even, scaler), even.classes(), even.labels.size(),
        {.cost = static_cast<float>(run.settings.real("cost")), .seed = run.seed()});
    svm.scaler = scaler;
    nn::ModelFile model;
    model.add("svm", std::move(svm));
    return model;
  }
};

class ForestRecipe : public PaperRecipe {
 public:
  std::string_view name() const override { return "composer-forest"; }
  std::string_view summary() const override {
    return "the random forest with which the paper ranks its 26 statistics";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("trees", 100, "the number of trees", 1, 10'000)};
  }
  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::ModelFile model;
    model.add("forest", nn::Trees::forest_classifier(
                            training.inputs(), training.classes(), training.labels.size(),
                            {.trees = run.settings.count("trees"), .seed = run.seed()}));
    return model;
  }
};

class NetworkRecipe : public PaperRecipe {
 public:
  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::Model model(training.shape, layers(training.labels.size()), run.seed());
    const Hyperparameters hyper = {run.settings.real("rate"), run.settings.count("epochs"),
                                   run.settings.count("patience")};
    // A composer's sub-folders are often whole genres, of which the tenth that stops the training
    // would hold only one or two.
    const bool by_piece =
        !run.settings.is_given("labels") && run.settings.text("split") == "grouped";
    train::FitOptions options = fit_options(hyper, *run.monitor, run.seed());
    options.precision = precision_of(run.settings);
    const train::History history =
        train::fit(model, by_piece ? grouped_by_piece(training) : training, options);
    anneal(model, training, options, history);
    return model;
  }

 protected:
  virtual nn::Layers layers(std::size_t classes) const = 0;

  static std::vector<Setting> settings_of(const Hyperparameters& hyper) {
    return {
        Setting::real("rate", hyper.learning_rate, "the first learning rate", 1e-9, 1),
        Setting::count("epochs", hyper.epochs, "the most passes through the data"),
        Setting::count(
            "patience", hyper.patience,
            "stop after so many epochs without a lower validation loss, and anneal for as many"),
        precision_setting};
  }
};

/// A sequence is one piece, cut into equal spans of time.
class LstmRecipe : public NetworkRecipe {
 public:
  static constexpr std::size_t most_steps = 256;

  std::string_view name() const override { return "composer-lstm"; }
  std::string_view summary() const override {
    return "the paper's two LSTM layers, on the 26 statistics of each fifth of a MIDI file";
  }
  std::vector<Setting> settings() const override {
    std::vector<Setting> all = settings_of(lstm_course);
    all.push_back(Setting::count("steps", 5, "the sequence length: spans to cut a piece into", 1,
                                 most_steps));
    return all;
  }
  Json features(const Settings& settings) const override {
    Json all = PieceRecipe::features(settings);
    all.set("steps", settings.count("steps"));
    return all;
  }
  nn::Shape shape(const Json& features) const override {
    return {features["steps"].count(most_steps), feature_count};
  }
  std::vector<float> describe_piece(const midi::Score& score, const Json& features) const override {
    return features_over_time(score, shape(features)[0]);
  }

 private:
  nn::Layers layers(std::size_t classes) const override { return lstm_layers(classes); }
};

class CnnRecipe : public NetworkRecipe {
 public:
  std::string_view name() const override { return "composer-cnn"; }
  std::string_view summary() const override {
    return "the paper's six convolution layers, on 26 statistics of a MIDI file";
  }
  std::vector<Setting> settings() const override { return settings_of(cnn_course); }
  nn::Shape shape(const Json& /*features*/) const override { return {1, feature_count}; }

 private:
  nn::Layers layers(std::size_t classes) const override { return cnn_layers(classes); }
};

}  // namespace

const Recipe& lstm_recipe() {
  static const LstmRecipe recipe;
  return recipe;
}

const Recipe& cnn_recipe() {
  static const CnnRecipe recipe;
  return recipe;
}

const Recipe& svm_recipe() {
  static const SvmRecipe recipe;
  return recipe;
}

const Recipe& forest_recipe() {
  static const ForestRecipe recipe;
  return recipe;
}

}  // namespace neuma::composer
