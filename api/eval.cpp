#include <neuma/api/open_model.h>
#include <neuma/api/predictions.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/effect/recipe.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/illustrator.h>
#include <neuma/tasks/outcome_page.h>

namespace neuma::api {
namespace {

/// Which of these apply is known only once the model is read.
std::vector<Setting> recipe_flags() {
  Settings flags;
  for (const Recipe* recipe : all_recipes()) {
    std::vector<Setting> own = recipe->settings();
    std::erase_if(own, [](const Setting& setting) { return !setting.only_scores; });
    flags.declare(own);
  }
  return flags.declared();
}

void run_eval(const Call& call) {
  const std::string report_path = call.report();
  const PredictionsOutput predictions(call);
  nn::ModelFile model = open_model(call, call.arguments[0]);
  effect::adopt_capture(model);
  const Recipe& recipe = *at_place(call.arguments[0], [&] { return &recipe_of(model); });
  Run run{settings_for(recipe), &call.result};
  for (const Setting& flag : recipe_flags()) {
    if (flag.name == labels_setting.name) continue;  // Every recipe takes it.
    const Setting* own = run.settings.find(flag.name);
    if (call.flags.is_given(flag.name) && (own == nullptr || !own->only_scores))
      misuse('`', flag.name, "` does not apply to a ", recipe.name(), " model");
  }
  run.settings.take_given(call.flags);

  Outcome outcome = evaluate_on(recipe, model, call.arguments[1], run);
  if (call.result.as_json && !outcome.leakage.empty()) call.result.note(outcome.leakage);
  call.result.give(outcome.evaluation->figures, outcome.evaluation->text);
  predictions.save(recipe, outcome);
  if (report_path.empty()) return;
  train::Page page(cat(call.arguments[0], ", scored on ", call.arguments[1]));
  add_outcome(page, outcome);
  outcome.model = model;
  add_illustrations(page, recipe, outcome);
  add_unfamiliar(page, recipe, outcome);
  page.save(report_path);
}

}  // namespace

Command eval_command() {
  std::vector<Setting> flags = {
      classes_setting, labels_setting,
      Setting::text("test", "LIST", "score only the files that this list names"), predictions_flag,
      report_flag};
  for (const Setting& flag : recipe_flags()) flags.push_back(flag);
  return {"eval", "MODEL DATA", "Scores a saved model on labelled data.", "eval genre music",
          flags,  run_eval};
}

}  // namespace neuma::api
