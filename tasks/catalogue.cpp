// Only the lists. A program that wants fewer, such as the web page, links its own in their place.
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

}  // namespace neuma
