#include <neuma/base/error.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/table/data.h>
#include <neuma/tasks/table/encoding.h>
#include <neuma/tasks/table/join.h>
#include <neuma/tasks/table/learn.h>
#include <neuma/tasks/table/recipe.h>

namespace neuma::table {
namespace {

/// The columns that tell which row a prediction is for.
Rows keys_of(const Sheet& sheet, const Json& features) {
  Rows keys;
  const auto is_among = [&](std::string_view list, std::size_t place) {
    const Json* names = features.find(list);
    return names != nullptr && std::ranges::any_of(names->items(), [&](const Json& name) {
             return sheet.find(name.string()) == place;
           });
  };
  for (std::size_t place = 0; sheet.has_header() && place < sheet.columns().size(); ++place) {
    const bool is_key = is_among("keys", place) ||
                        (is_key_name(sheet.columns()[place]) && !is_among("inputs", place));
    if (is_key && place != sheet.find("file")) keys.push_back(place);
  }
  std::stable_partition(keys.begin(), keys.end(),
                        [&](std::size_t place) { return is_key_name(sheet.columns()[place]); });
  return keys;
}

class TableRecipe final : public Recipe, public Explainer {
 public:
  std::string_view name() const override { return "table"; }
  std::string_view summary() const override {
    return "your own table or .npy array, to classes or numbers";
  }

  std::vector<Setting> settings() const override {
    std::vector<Setting> all = {
        Setting::text("target", "COLUMN",
                      "the column to predict (default: label); A,B for several numbers. For an "
                      "array of targets, use --labels Y.npy"),
        Setting::choice("task", "auto|classify|regress",
                        "whether the target is a class or a number"),
        Setting::text("columns", "A,B", "use only these columns as inputs"),
        Setting::text("ignore", "A,B", "do not use these columns as inputs"),
        Setting::text("categories", "A,B", "read these columns as categories, whatever they hold"),
        Setting::text("group-by", "COLUMN",
                      "keep rows that agree in this column on one side of a split (default: a "
                      "column that names songs, artists or speakers)")};
    for (const Setting& setting : learner_settings()) all.push_back(setting);
    all.push_back(Setting::text("test-labels", "TABLE",
                                "the targets of --test, as --labels gives those of the data")
                      .for_scoring());
    return all;
  }

  std::span<const std::string_view> endings() const override {
    static constexpr std::string_view known[] = {".csv", ".tsv", ".npy"};
    return known;
  }

  /// Only those that the settings decide: `load` finds the rest in the table.
  Json features(const Settings& settings) const override {
    check_learner_settings(settings);
    Json chosen;
    for (const char* name : {"columns", "ignore", "categories", "group-by"})
      chosen.set(name, settings.value(name));
    return chosen;
  }

  nn::Shape shape(const Json& features) const override { return shape_of(features); }

  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool /*augment*/) const override {
    std::vector<train::Clip> clips;
    const train::Dataset data = inputs_of(Sheet(path), features);
    for (const train::Sample& sample : data.samples)
      clips.push_back({{sample.x.begin(), sample.x.end()}});
    return clips;
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    check_learner_settings(run.settings);
    return table::load(request, run);
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    nn::ModelFile model;
    const Encoding encoding(training);
    model.add(run.settings.text("learner"), table::learn(training, encoding, run));
    model.info.set("targets", training.features["targets"]);
    model.info.set("features", training.features);
    encoding.save(model.info);
    return model;
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& run) const override {
    constexpr std::size_t batch = 1 << 14;  // Encoded rows may be far wider than the table.
    const Encoding encoding(model.info);
    if (!encoding.changes(data) || data.samples.empty()) return Recipe::score(model, data, run);
    encoding.check_gaps(data);
    std::vector<float> scores;
    for (std::size_t first = 0; first < data.size(); first += batch) {
      train::Dataset part;
      part.shape = data.shape;
      part.labels = data.labels;
      part.samples = {std::min(batch, data.size() - first),
                      [&](std::size_t i) { return data.samples[first + i]; }};
      const std::vector<float> values = encoding.apply(part);
      const nn::Tensor own = Recipe::score(model, part, run);
      scores.reserve(data.size() * own.columns());
      scores.insert(scores.end(), own.begin(), own.end());
    }
    return {{data.size(), scores.size() / data.size()}, scores};
  }

  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const override {
    const Json& features = model.info["features"];
    auto sheet = std::make_shared<const Sheet>(sheet_for(input.path("a table"), model.info));
    train::Dataset data = inputs_of(*sheet, features);
    const Rows keys = keys_of(*sheet, features);
    if (keys.empty()) sheet.reset();
    data.labels = model.info["labels"].strings();
    const Encoding encoding(model.info);
    const std::vector<Column> targets = load_columns(features, "targets");
    const bool has_categories = encoding.has_categories(),
               has_origins =
                   std::ranges::any_of(targets, [](const Column&c) { return c.origin != 0; });
    return {data.size(), [=, scores = score(model, data, run)](std::size_t row) {
              const std::span<const float> own = scores.row(row);
              const std::size_t best = nn::argmax(own);
              Prediction prediction{data.sources[row].name,
                                    best < data.labels.size() ? data.labels[best] : "",
                                    {own.begin(), own.end()}};
              for (std::size_t i = 0; has_origins && i < own.size(); ++i)
                prediction.scores[i] = static_cast<float>(
                    prediction.precise.emplace_back(own[i] + targets.at(i).origin));
              if (has_categories)
                prediction.more.set("unfamiliar", encoding.is_unfamiliar(data.samples[row].x));
              for (const std::size_t place : keys) {
                const std::string& name = sheet->columns()[place];
                prediction.key.set(name.empty() ? "index" : name, sheet->text(row, place));
              }
              return prediction;
            }};
  }

  Subject subject() const override { return Subject::rows; }
  train::Dataset read_rows(const nn::ModelFile& model, std::span<const train::LabelledFile> files,
                           const Run& run) const override {
    if (files.size() != 1) fail("expected one table to explain, found ", files.size());
    const std::string& path = files[0].path;
    const Json& features = model.info["features"];
    const Sheet sheet = sheet_for(path, model.info);
    const std::vector<std::string> inputs = features["inputs"].strings();
    const std::vector<std::string> targets = features["targets"].strings();
    if (inputs.empty() || targets.empty()) fail("the model does not name its inputs and targets");
    const bool answered =
        run.settings.is_given("labels") || (!sheet.is_array() && sheet.find(targets[0]));
    train::Dataset data =
        answered ? table::load({.path = path, .model = &model}, run) : inputs_of(sheet, features);
    data.labels = model.info["labels"].strings();
    // The learner's inputs are explained, in groups that are named after their columns.
    const Encoding encoding(model.info);
    data.keep(encoding.apply(data));
    data.features = Json();
    for (train::Source& source : data.sources.edit()) source.path = source.name;
    // Steps that were laid end to end repeat the columns.
    const std::vector<std::string> names = encoding.names();
    for (std::size_t i = data.columns.size(); i < data.shape.back(); ++i) {
      data.columns.push_back(cat(names[i % names.size()], " at step ", i / names.size() + 1));
    }
    return data;
  }

  std::string describe(const nn::ModelFile& model) const override {
    const Json& features = model.info["features"];
    const std::size_t classes = model.info["labels"].items().size();
    std::string text = cat("predicts ", printable(join(features["targets"].strings(), ", ")),
                           classes > 0 ? cat(" as one of ", classes, " classes") : " as a number",
                           ", from ", counted(features["inputs"].items().size(), "column"), '\n',
                           Encoding(model.info).text());
    for (const Column& target : load_columns(features, "targets")) {
      if (target.origin != 0)
        text += cat("explain, export and the C API give ", printable(target.name), " less ",
                    target.origin, '\n');
    }
    return text;
  }
};

}  // namespace

const Recipe& recipe() {
  static const TableRecipe instance;
  return instance;
}

}  // namespace neuma::table
