#include <neuma/base/error.h>
#include <neuma/tasks/table/data.h>
#include <neuma/tasks/table/learn.h>
#include <neuma/tasks/table/recipe.h>

namespace neuma::table {
namespace {

std::vector<std::size_t> all_rows(const Sheet& sheet) {
  std::vector<std::size_t> rows(sheet.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = row;
  return rows;
}

class TableRecipe final : public Recipe {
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
        Setting::text("group-by", "COLUMN",
                      "keep rows that agree in this column on one side of a split")};
    for (const Setting& setting : learner_settings()) all.push_back(setting);
    return all;
  }

  std::span<const std::string_view> endings() const override {
    static constexpr std::string_view known[] = {".csv", ".tsv", ".npy"};
    return known;
  }

  nn::Shape shape(const Json& features) const override { return shape_of(features); }

  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool /*augment*/) const override {
    const Sheet sheet(path);
    std::vector<train::Clip> clips;
    const train::Dataset data = inputs_of(sheet, all_rows(sheet), features);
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
    model.add(run.settings.text("learner"), table::learn(training, run));
    model.info.set("targets", training.features["targets"]);
    return model;
  }

  std::vector<Prediction> predict(const nn::ModelFile& model, const std::string& path,
                                  const Run& run) const override {
    const Sheet sheet(path);
    train::Dataset data = inputs_of(sheet, all_rows(sheet), model.info["features"]);
    data.labels = model.info["labels"].strings();
    const nn::Tensor scores = score(model, data, run);
    std::vector<Prediction> predictions;
    predictions.reserve(data.size());
    for (std::size_t row = 0; row < data.size(); ++row) {
      const std::span<const float> own = scores.row(row);
      const std::size_t best = nn::argmax(own);
      predictions.push_back({std::move(data.sources[row].name),
                             best < data.labels.size() ? data.labels[best] : "",
                             {own.begin(), own.end()}});
    }
    return predictions;
  }

  std::string describe(const nn::ModelFile& model) const override {
    const Json& features = model.info["features"];
    const std::size_t classes = model.info["labels"].items().size();
    return cat("predicts ", printable(join(features["targets"].strings(), ", ")),
               classes > 0 ? cat(" as one of ", classes, " classes") : " as a number", ", from ",
               counted(features["inputs"].items().size(), "column"), '\n');
  }
};

}  // namespace

const Recipe& recipe() {
  static const TableRecipe instance;
  return instance;
}

}  // namespace neuma::table
