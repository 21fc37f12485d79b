#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/recipe.h>
#include <neuma/tasks/source_column.h>
#include <neuma/tasks/targets.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

constexpr Setting common_settings[] = {
    classes_setting,
    labels_setting,
    Setting::text(
        "folds", "TABLE|N",
        "cross-validate, over the files of a table with the columns file and fold, or in N folds"),
    Setting::text(
        "test", "DATA|LIST",
        "test on this other data, or on the files that a list names, and train on the rest"),
    Setting::text("search", "NAME=A,B",
                  "choose among these values of settings, such as \"cost=1,10;gamma=0.1,1\", "
                  "unseen by the test part"),
    Setting::real("test-share", 0.2, "the share to hold out; 0 trains on everything", 0, 0.9),
    Setting::choice("split", "grouped|random",
                    "keep copies and groups of files on one side of a split, or not"),
    Setting::choice("group", "folder|file",
                    "whether the files of an artist, by folder or by --labels, are a group"),
    seed_setting("the same seed gives the same model")};

/// Renumbers the labels as the model has them, and leaves out the files of those that it lacks.
void use_model_labels(train::FileList& list, const DataRequest& request, train::Monitor& monitor) {
  const std::vector<std::string> known = request.model->info["labels"].strings();
  std::vector<std::size_t> numbers;
  std::vector<std::string> unknown;
  for (const std::string& label : list.labels) {
    if (numbers.emplace_back(train::find_label(known, label)) == known.size())
      unknown.push_back(label);
  }
  if (unknown.size() == numbers.size())
    fail(request.path, ": it has the labels ", join(unknown, ", "), ", but the model knows ",
         join(known, ", "));
  if (!unknown.empty())
    monitor.note(cat("left out labels that the model does not know: ", join(unknown, ", ")));
  std::erase_if(list.files, [&](const train::LabelledFile& file) {
    return numbers[file.label] == known.size();
  });
  for (train::LabelledFile& file : list.files) file.label = static_cast<int>(numbers[file.label]);
  list.labels = known;
}

/// Leaves out the labels that have no files.
void drop_unused_labels(train::FileList& list) {
  std::vector<int> numbers(list.labels.size(), train::no_label);
  std::vector<std::string> used;
  for (const train::LabelledFile& file : list.files) numbers[file.label] = 0;
  for (std::size_t label = 0; label < numbers.size(); ++label) {
    if (numbers[label] == train::no_label) continue;
    numbers[label] = static_cast<int>(used.size());
    used.push_back(list.labels[label]);
  }
  for (train::LabelledFile& file : list.files) file.label = numbers[file.label];
  list.labels = used;
}

/// A model file holds UTF-8, and a folder's name need not be that.
void spell_as_in_a_model(std::vector<std::string>& labels) {
  for (auto label = labels.begin(); label != labels.end(); ++label) {
    *label = valid_utf8(*label);
    if (std::find(labels.begin(), label, *label) != label)
      fail("the names of two labels are not UTF-8, and both read \"", *label, "\"; rename them");
  }
}

train::FileList list_labelled(const DataRequest& request, std::span<const std::string_view> endings,
                              const std::optional<FileTargets>& table, const Run& run) {
  train::FileList list =
      table ? table->files(request, *run.monitor)
            : train::list_label_folders(request.path, endings, request.classes, *run.monitor);
  if (const std::string test = run.settings.text("test"); table && !test.empty()) {
    // One table labels both folders. A file that is in neither is reported with the training data.
    std::erase_if(list.files, [&](const train::LabelledFile& file) {
      return !exists(file.path) &&
             (request.model != nullptr || exists(as_on_disk(join_path(test, file.name))));
    });
    if (list.files.empty())
      fail(request.path, ": none of its files is listed in ", table->table().path());
  }
  std::erase_if(list.files,
                [&](const train::LabelledFile& file) { return !request.wants(file.name); });
  if (list.files.empty())
    fail(request.path,
         ": none of its files is in the table of folds, whose paths start within this folder");
  if (table && table->task() != train::Task::classes) return list;
  drop_unused_labels(list);
  at_place(request.path, [&] { spell_as_in_a_model(list.labels); });
  if (request.model != nullptr) {
    use_model_labels(list, request, *run.monitor);
  } else if (list.labels.size() < 2) {
    fail(request.path, ": there is only one label, \"", list.labels[0],
         "\", and training needs two");
  }
  return list;
}

void group_files(train::Dataset& data, const std::optional<FileTargets>& targets, bool to_train,
                 const Run& run) {
  targets ? targets->group_by_folder(data) : train::group_by_folder(data);
  if (!targets || run.settings.text("split") == "random") return;
  const FileTable& table = targets->table();
  const auto cell = [&](std::size_t source, std::size_t column) {
    const std::optional<std::size_t> n = table.find(data.sources[source].name);
    return std::string(n ? table.table().cell(table.row(*n), column) : "");
  };
  group_by_source_column(data, table.table().columns(), cell, to_train, *run.monitor);
}

}  // namespace

bool DataRequest::wants(std::string_view name) const {
  return names == nullptr || std::binary_search(names->begin(), names->end(), name);
}

bool Prediction::is_unfamiliar() const {
  const Json* unfamiliar = more.find("unfamiliar");
  return unfamiliar != nullptr && *unfamiliar == Json(true);
}

Settings settings_for(const Recipe& recipe) {
  Settings settings(common_settings);
  settings.declare(recipe.settings());
  return settings;
}

bool Recipe::reads(std::string_view ending) const {
  return std::ranges::count(endings(), ending) > 0;
}

train::Dataset Recipe::load(const DataRequest& request, const Run& run) const {
  return load_with(request, run, [&](const std::string& path, const Json& used) {
    return read(path, used, request.model == nullptr);
  });
}

train::Dataset Recipe::load_with(const DataRequest& request, const Run& run, Reader reader) const {
  const bool to_train = request.model == nullptr;
  const Json used = to_train ? features(run.settings) : request.model->info["features"];
  const std::optional<FileTargets> table = FileTargets::asked_for(request, run);
  const train::FileList list = list_labelled(request, endings(), table, run);
  train::Dataset data = train::read_files(
      list, [&](const std::string& path) { return reader(path, used); }, *run.monitor);
  if (data.samples.empty() && !data.without_evidence.empty())
    fail(request.path, ": none of its files has enough evidence in it to learn from or to label");
  data.shape = shape(used);
  data.features = used;
  if (table) table->apply(data, to_train);
  if (run.settings.text("group") == "folder") group_files(data, table, to_train, run);

  const std::vector<std::size_t> counts = data.counts();
  for (std::size_t label = 0; label < counts.size() && to_train; ++label) {
    if (counts[label] == 0)
      fail(request.path, ": no file with the label \"", data.labels[label], "\" could be used");
  }
  return data;
}

train::Folds Recipe::test_part(const train::Dataset& data, const Run& run) const {
  bool is_divided = false;
  train::Folds folds;
  for (const train::Source& source : data.sources) {
    is_divided = is_divided || source.part != train::Part::none;
    folds.push_back(source.part == train::Part::test ? 0 : train::always_trained);
  }
  if (is_divided && !run.settings.is_given("test-share")) return folds;
  return train::hold_out(data, run.settings.real("test-share"), run.seed());
}

nn::Tensor Recipe::score(const nn::ModelFile& model, const train::Dataset& data,
                         const Run& /*run*/) const {
  if (model.parts().empty()) fail("the model has no parts");
  return train::score(*model.parts()[0].predictor, data);
}

train::Evaluation Recipe::evaluate(const train::Dataset& data, const nn::Tensor& scores,
                                   const Run& /*run*/) const {
  return train::evaluate(data, scores);
}

LazyVector<Prediction> Recipe::predict(const nn::ModelFile& model, const Content& input,
                                       const Run& run) const {
  return {predict_clips(model, input.name, read(input.path(), model.info["features"], false), run)};
}

Prediction Recipe::predict_clips(const nn::ModelFile& model, const std::string& name,
                                 std::vector<train::Clip> clips, const Run& run) const {
  train::Dataset data;
  data.features = model.info["features"];
  data.labels = model.info["labels"].strings();
  data.shape = shape(data.features);
  data.add_source(name, name);
  for (train::Clip& clip : clips)
    data.samples.push_back(
        {.x = data.keep(std::move(clip.x)), .start = clip.start, .weight = clip.weight});
  const std::size_t outputs = train::output_names(data).size();
  const bool has_classes = train::task_of(data.features) == train::Task::classes;
  if (data.samples.empty()) {
    const float unknown = has_classes ? 1 / static_cast<float>(outputs) : NAN;
    return {name, "", std::vector(outputs, unknown), Json::object({{"unfamiliar", true}})};
  }

  const nn::Tensor scores = score(model, data, run);
  if (scores.columns() != outputs)
    fail("the model has ", counted(scores.columns(), "output"), " for ", counted(outputs, "label"));
  const train::Verdict verdict = train::verdicts_of(data, scores).at(0);
  Prediction prediction{name, has_classes ? data.labels[verdict.predicted] : "", verdict.scores};
  std::vector<std::span<const float>> file;
  for (std::size_t i = 0; i < data.size(); ++i) {
    file.push_back(data.samples[i].x);
    prediction.timeline.push_back(
        {data.samples[i].start, {scores.row(i).begin(), scores.row(i).end()}});
  }
  if (const Json unfamiliar = explainer_of(*this).is_unfamiliar(model, file); !unfamiliar.is_null())
    prediction.more.set("unfamiliar", unfamiliar);
  return prediction;
}

}  // namespace neuma
