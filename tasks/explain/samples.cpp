// What is explained: files, or the rows that a recipe finds in them.
#include <neuma/base/error.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/explain/explanation.h>

namespace neuma::explain {

Explainer::Subject subject_of(const nn::ModelFile& model) {
  const Explainer::Subject subject = explainer_of(recipe_of(model)).subject();
  if (subject == Explainer::Subject::none)
    fail("expected a model that labels files or rows, found a ", recipe_of(model).name(), " model");
  return subject;
}

train::Dataset read_labelled(const nn::ModelFile& model, const std::string& folder,
                             const Run& run) {
  train::Dataset data = recipe_of(model).load({.path = folder, .model = &model}, run);
  explainer_of(recipe_of(model)).name_features(model, data);
  return data;
}

train::Dataset read_samples(const nn::ModelFile& model, std::vector<train::LabelledFile> files,
                            const Run& run) {
  const Recipe& recipe = recipe_of(model);
  if (run.settings.is_given("labels") && !recipe.reads(".csv"))
    fail("`labels` goes with a table, or a classifier's one folder");
  if (subject_of(model) == Explainer::Subject::rows)
    return explainer_of(recipe).read_rows(model, files, run);
  const Json& features = model.info["features"];
  train::FileList list{model.info["labels"].strings(), std::move(files)};
  for (train::LabelledFile& file : list.files) {
    const std::size_t slash = file.name.find('/');
    const std::size_t label = train::find_label(list.labels, file.name.substr(0, slash));
    if (slash != std::string::npos && label < list.labels.size())
      file.label = static_cast<int>(label);
  }
  train::Dataset data = train::read_files(
      list, [&](const std::string& path) { return recipe.read(path, features, false); },
      *run.monitor);
  data.shape = recipe.shape(features);
  data.features = features;
  explainer_of(recipe).name_features(model, data);
  return data;
}

}  // namespace neuma::explain
