// Scoring a saved model, and telling when the data is what it learned from.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/halves.h>
#include <neuma/tasks/parts.h>
#include <neuma/tasks/reproduction.h>
#include <neuma/tasks/test_list.h>
#include <neuma/tasks/uncertainty.h>

namespace neuma {
namespace {

/// "; held out, its accuracy was 0.630", if the model has a score.
std::string recorded_score(const Json& record) {
  const Json* score = record.find("score");
  for (const char* figure : {"top1", "accuracy", "auc", "r2", "nll", "esr"}) {
    const Json* value = score != nullptr ? score->find(figure) : nullptr;
    if (value != nullptr && value->type() == Json::Type::number)
      return cat("; held out, its ", figure, " was ", fixed(value->number(), 3));
  }
  return "";
}

bool had_parts(const Json& record) {
  const Json* score = record.find("score");
  const Json* protocol = score != nullptr ? score->find("protocol") : nullptr;
  return protocol != nullptr && protocol->string().ends_with("as the data is divided");
}

void note_training_data(const nn::ModelFile& model, const std::string& path, const Run& run,
                        Outcome& outcome) {
  const Json* sketch = model.info.find(sketch_key);
  const bool has_sketch = sketch != nullptr && !sketch->string().empty();
  const std::size_t all = outcome.test.count_sources();
  Json& figures = outcome.evaluation->figures;
  if (has_sketch) {
    const train::Recognised seen = train::recognise(outcome.test, sketch->string());
    const bool is_most = 2 * seen.sources > all;
    // The sketch holds all that the training read, and so its validation part too.
    const bool validated = is_most && had_parts(model.info) && is_validation_folder(path);
    figures.set("training_data", is_most && !validated);
    figures.set("shared", Json::object({{"sources", seen.sources}}));
    if (seen.sources == 0) return;
    outcome.leakage =
        validated
            ? "this is the validation part: the model did not learn from it, but was tuned on it"
            : cat(is_most ? "this is" : "some of this is",
                  " the training data: the model learned from ", seen.is_estimate ? "about " : "",
                  seen.sources, " of these ", all);
  } else {
    const bool is_same = is_recorded_data(model, outcome.test, path, run.settings);
    figures.set("training_data", is_same ? Json(true) : Json());
    if (!is_same) return;
    outcome.leakage = "this is the training data";
  }
  outcome.leakage += ", which flatters the score" + recorded_score(model.info);
  outcome.evaluation->text += outcome.leakage + '\n';
}

train::Dataset load_listed(const Recipe& recipe, const nn::ModelFile& model,
                           const std::string& path, const Run& run) {
  const std::string list_path = run.settings.text("test");
  if (!exists(list_path)) fail(list_path, ": no such file", path_suggestion(list_path));
  if (!TestList::is_asked_for(recipe, path, run.settings))
    fail(list_path, ": `test` takes a .txt file here, with a name from ", path, " on each line");
  const TestList list(recipe, path, run);
  const train::Dataset data =
      recipe.load({path, &model, run.settings.list("classes"), list.names()}, list.run());
  train::Dataset listed = train::split_at(data, list.folds(data), 0).test;
  listed.without_evidence = list.blanks(data);
  return listed;
}

}  // namespace

train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run) {
  train::Dataset data = recipe.load({path, &model, run.settings.list("classes")}, run);
  if (data.samples.empty()) fail(path, ": none of its files could be read");
  return data;
}

nn::Tensor score_as_saved(const Recipe& recipe, const nn::ModelFile& model,
                          const train::Dataset& test, const Run& run) {
  if (run.settings.find("half") == nullptr || !run.settings.flag("half"))
    return recipe.score(model, test, run);
  return recipe.score(in_half_precision(model), test, run);
}

void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome) {
  outcome.scores = score_as_saved(recipe, model, outcome.test, run);
  outcome.evaluation = recipe.evaluate(outcome.test, outcome.scores, run);
  add_uncertainty(outcome, recipe, run);
}

Outcome evaluate_on(const Recipe& recipe, const nn::ModelFile& model, const std::string& path,
                    const Run& run) {
  Outcome outcome{.protocol = separate_test_protocol, .record = model.info};
  with_workers([&] {
    outcome.test = run.settings.is_given("test") ? load_listed(recipe, model, path, run)
                                                 : load_to_score(recipe, model, path, run);
    score_test_part(recipe, model, run, outcome);
    note_training_data(model, path, run, outcome);
  });
  return outcome;
}

}  // namespace neuma
