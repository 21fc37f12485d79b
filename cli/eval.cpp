#include <neuma/cli/command.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/shipped.h>

namespace neuma::cli {
namespace {

/// Which of these apply is known only once the model is read.
std::vector<Setting> recipe_flags() {
  Settings flags;
  for (const Recipe* recipe : all_recipes()) flags.declare(recipe->scoring_settings());
  return flags.declared();
}

void run_eval(const Call& call) {
  const nn::ModelFile model = load_model(call.arguments[0]);
  const Recipe& recipe = *at_place(call.arguments[0], [&] { return &recipe_of(model); });
  Run run{settings_for(recipe), &call.console};
  for (const Setting& flag : recipe_flags()) {
    if (call.flags.is_given(flag.name) && run.settings.find(flag.name) == nullptr)
      misuse("--", flag.name, " does not apply to a ", recipe.name(), " model");
  }
  run.settings.take_given(call.flags);

  const Outcome outcome = evaluate_on(recipe, model, call.arguments[1], run);
  call.console.json ? call.console.line(outcome.evaluation->figures)
                    : call.console(outcome.evaluation->text);
}

}  // namespace

Command eval_command() {
  std::vector<Setting> flags = {classes_setting, labels_setting};
  for (const Setting& flag : recipe_flags()) flags.push_back(flag);
  return {"eval", "MODEL DATA", "Scores a saved model on labelled data.", "eval genre music",
          flags,  run_eval};
}

}  // namespace neuma::cli
