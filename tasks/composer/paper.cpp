// The paper's models. All but the forest standardise the features and then fill up the smaller
// classes with SMOTE, both from the training part alone.
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/piece_recipe.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/train/prepare.h>

namespace neuma::composer {
namespace {

class PaperRecipe : public PieceRecipe {
 public:
  Json features(const Settings& /*settings*/) const override {
    return Json::object({{"recipe", name()}});
  }
  nn::Shape shape(const Json& /*features*/) const override { return {feature_count}; }
  std::vector<std::string> columns(const Json& /*features*/) const override {
    return feature_names();
  }
  std::vector<float> describe_piece(const midi::Score& score,
                                    const Json& /*features*/) const override {
    const Features row = features_of(score);
    return {row.begin(), row.end()};
  }

 protected:
  std::vector<Setting> common_settings_and(std::initializer_list<Setting> own) const {
    std::vector<Setting> all = PieceRecipe::settings();
    all.insert(all.end(), own);
    return all;
  }
};

class SvmRecipe : public PaperRecipe {
 public:
  std::string_view name() const override { return "composer-svm"; }
  std::string_view summary() const override {
    return "the paper's RBF support vector machine, on 26 statistics of a MIDI file";
  }
  std::vector<Setting> settings() const override {
    return common_settings_and({Setting::real(
        "cost", 1, "the price of a file on the wrong side of the margin", 1e-6, 1e6)});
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
    return common_settings_and({Setting::count("trees", 100, "the number of trees", 1, 10'000)});
  }
  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::ModelFile model;
    model.add("forest", nn::Trees::forest_classifier(
                            training.inputs(), training.classes(), training.labels.size(),
                            {.trees = run.settings.count("trees"), .seed = run.seed()}));
    return model;
  }
};

}  // namespace

const Recipe& svm_recipe() {
  static const SvmRecipe recipe;
  return recipe;
}

const Recipe& forest_recipe() {
  static const ForestRecipe recipe;
  return recipe;
}

}  // namespace neuma::composer
