#include <neuma/base/error.h>
#include <neuma/nn/quantization.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/calibration.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/sound/model.h>

#include <utility>

namespace neuma::embed {
namespace {

/// With fewer samples, ordinary input often falls outside the ranges.
constexpr std::size_t fewest_to_calibrate = 50;
/// More rows of a table than this tell nothing new.
constexpr std::size_t most_to_calibrate = 100'000;

/// Hands over what the recipe gives its network for each sample of the files.
void read_samples(const nn::ModelFile& model, const Recipe& recipe,
                  std::span<const train::LabelledFile> files, train::Monitor& monitor,
                  FunctionRef<void(std::span<const float>)> take) {
  const Explainer& explainer = explainer_of(recipe);
  if (explainer.subject() == Explainer::Subject::rows) {
    const train::Dataset rows = explainer.read_rows(model, files, {settings_for(recipe), &monitor});
    for (std::size_t i = 0; i < rows.size(); i += rows.size() / most_to_calibrate + 1)
      take(rows.samples[i].x);
    return;
  }
  std::vector<std::vector<train::Clip>> clips(files.size());
  train::for_each_file(
      files, monitor,
      [&](std::size_t i) { clips[i] = recipe.read(files[i].path, model.info["features"], false); },
      [&](std::size_t i) {
        for (const train::Clip& clip : std::exchange(clips[i], {})) take(clip.x);
      },
      16);
}

}  // namespace

nn::ModelFile calibrated(const nn::ModelFile& model, const std::string& data,
                         train::Monitor& monitor) {
  require_network(model);
  if (model.parts().size() > 1)
    fail("`calibrate` needs a model that is one network, and this has ", list_parts(model));
  const Recipe& recipe = recipe_of(model);
  if (score_names(model).empty())
    fail("`calibrate` needs a model that gives labels or numbers, which ", recipe.name(),
         " does not");
  const bool hears = sound::is_model_of_sounds(model);
  const nn::Model network = hears ? sound::without_front_end(network_of(model)) : network_of(model);
  const std::size_t width = network.input_shape().step_size();

  nn::Calibration calibration(network);
  read_samples(model, recipe, train::list_data(data, recipe.endings(), monitor), monitor,
               [&](std::span<const float> x) {
                 calibration.add({x.data(), 1, x.size() / width, width});
               });
  if (calibration.samples() == 0) fail(data, ": there is nothing in it to calibrate on");
  if (calibration.samples() < fewest_to_calibrate) {
    monitor.note(cat(data, ": ", counted(calibration.samples(), "sample"),
                     " cannot show the range of the activations; give the training data"));
  }

  const nn::Model small = nn::with_int8_activations(calibration);
  nn::ModelFile result;
  result.info = model.info;
  result.extras = model.extras;
  result.add(model.parts()[0].name,
             hears ? sound::with_front_end(sound::FrontEnd(model.info["features"]), small) : small);
  return result;
}

}  // namespace neuma::embed
