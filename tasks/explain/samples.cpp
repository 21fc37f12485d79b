// What is explained: files, the rows of a table, or the parts of pieces.
#include <neuma/base/error.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/composer/evidence.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/explain/explanation.h>
#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/table/data.h>
#include <neuma/tasks/table/encoding.h>
#include <neuma/tasks/table/recipe.h>

namespace neuma::explain {
namespace {

bool finds_melody(const nn::ModelFile& model) {
  return model.info.find("melody_method") != nullptr;
}

/// Each part, as the learner sees it. The data set has no `features`: no recipe stands between.
train::Dataset read_parts(const nn::ModelFile& model, std::span<const train::LabelledFile> files,
                          train::Monitor& monitor) {
  const melody::Finder finder(model);
  train::Dataset data;
  data.labels = {"accompaniment", "melody"};
  data.columns = finder.input_names();
  data.shape = {data.columns.size()};
  std::vector<melody::Measures> pieces(files.size());
  const auto read = [&](std::size_t i) {
    pieces[i] = melody::measure_file(files[i].path, finder.scale());
  };
  train::for_each_file(files, monitor, read, [&](std::size_t i) {
    const melody::Measures piece = std::move(pieces[i]);
    const nn::Tensor x =
        melody::inputs_of(finder.method(), finder.scale(), piece.features, finder.program_rates());
    for (std::size_t k = 0; k < x.rows(); ++k) {
      const melody::Channel& part = piece.channels[k];
      const std::string name =
          cat(files[i].path, ", track ", part.track + 1, ", channel ", part.channel + 1);
      data.samples.push_back({.x = data.keep({x.row(k).begin(), x.row(k).end()}),
                              .source = data.add_source(name, name)});
    }
  });
  return data;
}

train::Dataset read_table(const nn::ModelFile& model, const std::string& path, const Run& run) {
  const Json& features = model.info["features"];
  const table::Sheet sheet = table::sheet_for(path, model.info);
  const std::vector<std::string> inputs = features["inputs"].strings();
  const std::vector<std::string> targets = features["targets"].strings();
  if (inputs.empty() || targets.empty()) fail("the model does not name its inputs and targets");
  const bool answered =
      run.settings.is_given("labels") || (!sheet.is_array() && sheet.find(targets[0]));
  train::Dataset data = answered ? table::load({.path = path, .model = &model}, run)
                                 : table::inputs_of(sheet, features);
  data.labels = model.info["labels"].strings();
  // The learner's inputs are explained, in groups that are named after their columns.
  const table::Encoding encoding(model.info);
  data.keep(encoding.apply(data));
  data.features = Json();
  for (train::Source& source : data.sources) source.path = source.name;
  // Steps that were laid end to end repeat the columns.
  const std::vector<std::string> names = encoding.names();
  for (std::size_t i = data.columns.size(); i < data.shape.back(); ++i) {
    data.columns.push_back(cat(names[i % names.size()], " at step ", i / names.size() + 1));
  }
  return data;
}

train::Dataset with_meanings(const nn::ModelFile& model, train::Dataset data) {
  if (sums_evidence(model)) return composer::evidence_of(model, std::move(data));
  data.columns = recipe_of(model).meanings(data.features);
  return data;
}

}  // namespace

bool sums_evidence(const nn::ModelFile& model) {
  return !finds_melody(model) && &recipe_of(model) == &composer::best_recipe();
}

bool labels_files(const nn::ModelFile& model) {
  return !finds_melody(model) &&
         (sums_evidence(model) || !recipe_of(model).meanings(model.info["features"]).empty());
}

void require_names(const nn::ModelFile& model) {
  if (finds_melody(model) || labels_files(model) || &recipe_of(model) == &table::recipe()) return;
  fail("expected a model that labels files or rows, found a ", recipe_of(model).name(), " model");
}

train::Dataset read_labelled(const nn::ModelFile& model, const std::string& folder,
                             const Run& run) {
  return with_meanings(model, recipe_of(model).load({.path = folder, .model = &model}, run));
}

train::Dataset read_samples(const nn::ModelFile& model, std::vector<train::LabelledFile> files,
                            const Run& run) {
  const Recipe& recipe = recipe_of(model);
  const bool is_table = &recipe == &table::recipe();
  if (run.settings.is_given("labels") && !is_table)
    fail("--labels goes with a table, or a classifier's one folder");
  if (finds_melody(model)) return read_parts(model, files, *run.monitor);
  const Json& features = model.info["features"];
  if (is_table) {
    if (files.size() != 1) fail("expected one table to explain, found ", files.size());
    return read_table(model, files[0].path, run);
  }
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
  return with_meanings(model, std::move(data));
}

}  // namespace neuma::explain
