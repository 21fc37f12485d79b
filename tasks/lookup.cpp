// Finds recipes and models by name, among those that the program links.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/operations.h>

#include <algorithm>

namespace neuma {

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

nn::ModelFile load_model(const std::string& path_or_name) {
  if (exists(path_or_name) && !is_folder(path_or_name))
    return nn::ModelFile::load(path_or_name, sound::operations());
  if (std::ranges::count(shipped_names(), path_or_name) > 0) return load_shipped(path_or_name);
  std::string hint = suggestion(path_or_name, shipped_names());
  if (hint.empty() && !exists(path_or_name)) hint = path_suggestion(path_or_name);
  if (hint.empty()) hint = path_suggestion(path_or_name + ".safetensors");
  fail(path_or_name, ": neither a model file nor a shipped model (", join(shipped_names(), ", "),
       ')', hint);
}

}  // namespace neuma
