#include <neuma/base/error.h>
#include <neuma/tasks/bars/recipe.h>
#include <neuma/tasks/beats/recipe.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/chorale/recipes.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/corpus/roll_features.h>
#include <neuma/tasks/effect/recipe.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/melody/recipes.h>
#include <neuma/tasks/pianist/recipe.h>
#include <neuma/tasks/sound/recipe.h>
#include <neuma/tasks/table/recipe.h>

namespace neuma {

const std::vector<const Recipe*>& all_recipes() {
  static const std::vector<const Recipe*> recipes = {
      // From audio.
      &genre::best_recipe(),
      &genre::mlp_recipe(),
      &genre::elman_recipe(),
      &beats::recipe(),
      &sound::recipe(),
      &effect::recipe(),

      // From MIDI.
      &melody::lda_recipe(),
      &melody::best_recipe(),
      &composer::best_recipe(),
      &composer::svm_recipe(),
      &composer::lstm_recipe(),
      &composer::cnn_recipe(),
      &composer::forest_recipe(),
      &pianist::recipe(),
      &bars::recipe(),
      &chorale::best_recipe(),
      &chorale::deepbach_recipe(),

      // From a table.
      &table::recipe(),
  };
  return recipes;
}

const std::vector<const FeatureKind*>& all_feature_kinds() {
  static const std::vector<const FeatureKind*> kinds = [] {
    std::vector<const FeatureKind*> all =
        genre::feature_kinds();  // Of audio; the rest are of MIDI.
    all.insert(all.end(),
               {&corpus::roll_features(), &pianist::event_features(), &bars::event_features(),
                &melody::channel_features(), &composer::feature_kind()});
    return all;
  }();
  return kinds;
}

const Recipe& recipe_named(std::string_view name) {
  for (const Recipe* recipe : all_recipes()) {
    if (recipe->name() == name) return *recipe;
  }
  fail("this neuma has no recipe \"", name, '"');
}

const Recipe& recipe_of(const nn::ModelFile& model) {
  // A network that a program trained on a task's data set has only the features' word for it.
  const Json* features = model.info.find("features");
  const Json* name = model.info.find("recipe");
  if (name == nullptr && features != nullptr) name = features->find("recipe");
  if (name == nullptr)
    fail("the model does not say how its inputs are made from files; `neuma run` takes tensors");
  return recipe_named(name->string());
}

}  // namespace neuma
