#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/version.h>
#include <neuma/nn/model.h>
#include <neuma/nn/quantization.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/calibration.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/halves.h>
#include <neuma/tasks/reproduction.h>

namespace neuma {
namespace {

using Differences = std::vector<std::string>;

/// Gives a setting its recorded value, as a user would who types only what is not the default.
void restore(Settings& settings, std::string_view name, const Json& value, Differences& found) {
  try {
    if (settings.value(name) == value) return;
    settings.set(name, value.type() == Json::Type::string ? value.string() : value.dump());
  } catch (const Error& error) {
    found.push_back(
        cat("setting: the model has ", name, ' ', value.dump(), ", but ", error.what()));
  }
}

Settings recorded_settings(const Recipe& recipe, const Json& record, const Settings& paths,
                           Differences& found) {
  Settings settings = settings_for(recipe);
  for (const auto& [name, value] : record["settings"].members())
    restore(settings, name, value, found);
  restore(settings, "seed", record["seed"], found);
  constexpr Setting half[] = {Setting::flag("half", "score the model in half precision")};
  settings.declare(half);
  if (record.find("half") != nullptr) settings.set("half");
  const Json& split = record["split"];
  for (const std::string_view name : {"classes", "test-share", "split", "group"})
    restore(settings, name, split[name], found);
  for (const std::string_view name : {"labels", "folds", "test"}) {
    if (paths.is_given(name)) settings.set(name, paths.text(name));
  }
  // A path is never in the record.
  for (const Setting& own : recipe.settings()) {
    if (own.only_scores && own.kind == Setting::Kind::text && paths.is_given(own.name))
      settings.set(own.name, paths.text(own.name));
  }
  return settings;
}

std::string describe_data(const Json& data) {
  return cat(counted(data["samples"].count(), "sample"), " from ",
             counted(data["files"].count(), "source"), ", hash ", data["hash"].string());
}

/// Whether the model learned from all the data, so that the split decided only its score.
bool learned_from_all(const Json& record) {
  const Json* score = record.find("score");
  return record["split"]["folds"].count() > 0 ||
         (score != nullptr && (*score)["protocol"].string() == separate_test_protocol);
}

/// The file as it would be stored: what the two models have to agree in.
nn::Safetensors stored(const nn::ModelFile& model) { return nn::Safetensors::parse(model.bytes()); }

Differences compare_weights(const nn::Safetensors& old, const nn::Safetensors& fresh) {
  std::vector<std::string> names;
  for (const nn::Array& array : old.arrays.all()) {
    const nn::Array* other = fresh.arrays.find(array.name);
    if (other == nullptr || other->bytes != array.bytes) names.push_back(array.name);
  }
  if (!names.empty()) {
    return {cat("weights: ", names.size(), " of ", counted(old.arrays.all().size(), "tensor"),
                ", starting with ", names[0])};
  }
  if (old.metadata["parts"] != fresh.metadata["parts"] ||
      old.arrays.all().size() != fresh.arrays.all().size())
    return {"parts: the weights agree, but the layers, scaler or self-test do not"};
  return {};
}

/// Quantizes a model as `old` was, if at all.
nn::ModelFile quantized_like(const nn::ModelFile& old, const nn::ModelFile& model,
                             const std::string& data) {
  for (const nn::ModelFile::NamedPart& part : old.parts()) {
    const auto* network = dynamic_cast<const nn::Model*>(part.predictor.get());
    if (network == nullptr) continue;
    if (nn::has_int8_activations(network->graph())) return embed::calibrated(model, data);
    if (network->graph().is_int8()) return embed::with_int8(model);
  }
  return model;
}

/// The old model may have been stored with smaller weights, which the new one must then match.
Differences compare_models(const nn::ModelFile& old, const nn::ModelFile& fresh,
                           const std::string& data) {
  const nn::Safetensors wanted = stored(old);
  const auto compare = [&](const nn::ModelFile& model) {
    return compare_weights(wanted, stored(quantized_like(old, model, data)));
  };
  Differences found = compare(fresh);
  if (!found.empty() && compare(in_half_precision(fresh)).empty()) found.clear();
  for (const std::string_view key : {"labels", "features"}) {
    const Json *was = old.info.find(key), *is = fresh.info.find(key);
    if (was != nullptr && (is == nullptr || *was != *is))
      found.push_back(cat(key, ": the model has ", was->dump()));
  }
  return found;
}

Reproduction train_again(const nn::ModelFile& model, const std::string& data, const Settings& paths,
                         train::Monitor& monitor) {
  const Json& record = model.info;
  const Recipe& recipe = recipe_of(model);
  Differences found;
  Settings settings = recorded_settings(recipe, record, paths, found);
  if (!found.empty()) return {found};

  std::optional<Experiment> experiment(std::in_place, recipe, data, Run{settings, &monitor});
  if (const Json now = experiment->record(); now["data"] != record["data"]) {
    return {{cat("data: the model had ", describe_data(record["data"]), "; this has ",
                 describe_data(now["data"]),
                 ". If train was given tables of `labels` or `folds`, give them again")}};
  }
  const std::size_t folds = record["split"]["folds"].count();
  if (folds > 0 && !paths.is_given("folds")) experiment->draw_folds(folds);
  const bool same_split = experiment->record()["split"] == record["split"];
  const bool lacks_test = folds == 0 && !paths.is_given("test");
  if (learned_from_all(record) && (lacks_test || !same_split))
    return {compare_models(model, experiment->learn_from_all(), data)};
  if (!same_split) {
    // Typing --test-share, even at its default, overrules a split that comes with the data.
    settings.set("test-share", record["split"]["test-share"].dump());
    if (experiment.emplace(recipe, data, Run{settings, &monitor}).record()["split"] !=
        record["split"])
      return {{"split: the samples are the same, but others of them are held out"}};
  }
  // The record has the chosen settings, but each fold chose its own.
  if (const Json* search = record.find("search"); search != nullptr && folds > 0)
    experiment->search(search->string());
  Outcome outcome = experiment->train();
  return {compare_models(model, *outcome.model, data), std::move(outcome.evaluation)};
}

}  // namespace

Settings settings_to_resume(Settings given, const train::Checkpoint& checkpoint,
                            train::Monitor& monitor) {
  const Json run = checkpoint.run_of_other_release();
  if (run.is_null()) return given;
  monitor.note(cat(checkpoint.path(),
                   ": another release wrote it, so its settings are kept, and the data cannot be "
                   "checked in full"));
  Differences unknown;  // The checkpoint names any that matter, once it is compared.
  at_place(checkpoint.path(), [&] {
    for (const auto& [name, value] : run["settings"].members()) {
      if (given.find(name) != nullptr && !given.is_given(name))
        restore(given, name, value, unknown);
    }
    if (!given.is_given("group")) restore(given, "group", run["split"]["group"], unknown);
  });
  return given;
}

Reproduction reproduce(const nn::ModelFile& model, const std::string& data, const Settings& paths,
                       train::Monitor& monitor) {
  if (model.info.find("split") == nullptr)
    fail("the model has no record of its training: it was imported, or made without a recipe");
  Reproduction result = train_again(model, data, paths, monitor);
  const Json* made_by = model.info.find("release");
  if (!result.differences.empty() && made_by != nullptr && made_by->string() != release) {
    result.differences.push_back(
        cat("version: the model is from neuma ", made_by->string(), ", and this is ", release));
  }
  return result;
}

bool is_recorded_data(const nn::ModelFile& model, const train::Dataset& data,
                      const std::string& path, const Settings& paths) {
  const Json* recorded = model.info.find("data");
  if (recorded == nullptr || recorded->find("hash") == nullptr) return false;
  const auto fits = [&](const train::Dataset& some) {
    return hexadecimal(some.hash()) == (*recorded)["hash"].string();
  };
  if (fits(data)) return true;
  // The hash covers augmented samples too. They take a second reading, so the counts must agree.
  if (model.info.find("split") == nullptr || (*recorded)["samples"].count() <= data.size() ||
      (*recorded)["files"].count() != data.count_sources())
    return false;
  const Recipe& recipe = recipe_of(model);
  Differences ignored;
  const Settings settings = recorded_settings(recipe, model.info, paths, ignored);
  try {
    return fits(recipe.load({.path = path, .classes = settings.list("classes")}, {settings}));
  } catch (const Error&) {
    return false;  // Data that can be scored need not be fit to train on.
  }
}

}  // namespace neuma
