#include <neuma/api/predictions.h>
#include <neuma/train/predictions.h>

namespace neuma::api {
namespace {

[[noreturn]] void refuse_predictions(const Recipe& recipe) {
  misuse("`predictions` is for recipes that give each file a class, tags or numbers, and ",
         recipe.name(), " does not");
}

}  // namespace

PredictionsOutput::PredictionsOutput(const Call& call)
    : call_(call), path_(call.output("predictions", {".tsv", ".csv"})) {}

void PredictionsOutput::check(const Recipe& recipe, const train::Dataset& data) const {
  if (path_.empty()) return;
  if (data.labels.empty()) {
    if (data.features.is_null() || data.features.find("targets") == nullptr)
      refuse_predictions(recipe);
    return;
  }
  // Some recipes label the parts of a file, which then has no one truth.
  for (std::size_t i = 1; i < data.size(); ++i) {
    const train::Sample before = data.samples[i - 1], sample = data.samples[i];
    if (sample.source == before.source && sample.label != before.label) refuse_predictions(recipe);
  }
}

void PredictionsOutput::save(const Recipe& recipe, const Outcome& outcome) const {
  call_.result.predictions = outcome.predictions;
  if (path_.empty()) return;
  if (!outcome.evaluation) fail(path_, ": nothing was held out, so there are no predictions");
  if (!outcome.predictions) refuse_predictions(recipe);
  outcome.predictions->save(path_);
}

}  // namespace neuma::api
