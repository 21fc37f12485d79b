// The commands, recipes and features that the page uses. These lists take the place of those in
// api/commands.cpp and tasks/catalogue.cpp, so the linker leaves out all the rest.
#include <neuma/api/commands.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/genre/genre.h>

namespace neuma {

const std::vector<api::Command>& api::all_commands() {
  static const std::vector<Command> commands = {
      features_command(), train_command(), predict_command(),   analyze_command(),
      notes_command(),    beats_command(), harmonize_command(), continue_command()};
  return commands;
}

const std::vector<api::Command>& api::memory_commands() {
  static const std::vector<Command> commands = {decode_command(), write_command(), score_command(),
                                                synthesize_command()};
  return commands;
}

const std::vector<const Recipe*>& all_recipes() {
  static const std::vector<const Recipe*> recipes = {&genre::best_recipe(), &genre::mlp_recipe()};
  return recipes;
}

const std::vector<const FeatureKind*>& all_feature_kinds() {
  static const std::vector<const FeatureKind*> kinds = genre::feature_kinds();
  return kinds;
}

}  // namespace neuma
