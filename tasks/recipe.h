// A recipe is one named way to train for a job. The commands and examples know only this interface.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/settings.h>
#include <neuma/train/folder.h>
#include <neuma/train/metrics.h>
#include <neuma/train/split.h>

namespace neuma {

/// What every step of a recipe is given.
struct Run {
  Settings settings;  // From `settings_for`.
  train::Monitor* monitor = &train::Monitor::silent();

  std::uint64_t seed() const { return settings.count("seed"); }
};

/// The data that a recipe is to load.
struct DataRequest {
  std::string path;
  /// The model that will score it, whose `info` gives the feature settings and the labels' numbers;
  /// it may have no parts yet. Null for data to train on, which may include augmented samples.
  const nn::ModelFile* model = nullptr;
  std::vector<std::string> classes;  // If any, only these labels.
  /// If not null, only the files with these names within `path`, sorted.
  const std::vector<std::string>* names = nullptr;

  bool wants(std::string_view name) const;
};

struct Prediction {
  std::string file;
  /// Empty for regression, where the model's `info` names its "targets"; and where the file has too
  /// little evidence, whose scores are then equal.
  std::string label;
  std::vector<float> scores;
  Json more = Json::object();  // An object of further keys, such as "unfamiliar".

  struct Block {
    double start;
    std::vector<float> scores;
  };
  std::vector<Block> timeline;  // A block with too little evidence is left out.

  Json key = Json::object();  // For a row of a table: the text of its key columns, by their names.
  std::vector<double> precise;  // The scores again, if they need more digits than a float has.

  /// Whether the file has too little evidence for a label, or is unlike the model's training data.
  bool is_unfamiliar() const;
};

/// The defaults suit a classifier of files in label folders, which need only define `endings`,
/// `shape`, `read` and `learn`. Other jobs replace `load`, `score` or `evaluate`. See also
/// explainer.h.
class Recipe {
 public:
  virtual ~Recipe() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view summary() const = 0;
  /// Flags of `train`. Except for those `for_scoring`, their values are saved with the model, and
  /// must not be paths.
  virtual std::vector<Setting> settings() const { return {}; }

  virtual std::span<const std::string_view> endings() const = 0;
  bool reads(std::string_view ending) const;
  /// The feature settings, which are saved with the model and given to `shape` and `read`.
  virtual Json features(const Settings& /*settings*/) const { return Json::object(); }
  virtual nn::Shape shape(const Json& features) const = 0;
  /// The samples of one file; none if it has too little evidence, as silence or a single note has.
  /// Many threads call it at once.
  virtual std::vector<train::Clip> read(const std::string& path, const Json& features,
                                        bool augment) const = 0;

  /// Label folders, or with `--labels` the files of a table with the columns `file` and `label`.
  /// Unless `--group file` is given, each sub-folder of a label is a group.
  virtual train::Dataset load(const DataRequest& request, const Run& run) const;
  /// The part to test on, as fold 0, where the user names none. By default it is the sources'
  /// `Part::test`, or a share of the groups if they have no parts or the user names a share.
  virtual train::Folds test_part(const train::Dataset& data, const Run& run) const;
  /// The caller adds the labels, feature settings and the run's record to the model's `info`.
  virtual nn::ModelFile learn(const train::Dataset& training, const Run& run) const = 0;

  /// A row for each sample; by default, of the first part's scores.
  virtual nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                           const Run& run) const;
  /// In cross-validation, `data` and `scores` are those of all folds together.
  virtual train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                                     const Run& run) const;
  /// One prediction for a piece of music, or one for each row of a table. By default the input must
  /// be a file, which goes to `read`. Many threads call it at once.
  virtual LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                         const Run& run) const;

 protected:
  using Reader = FunctionRef<std::vector<train::Clip>(const std::string&, const Json& features)>;
  /// The default `load`, for a recipe that takes more from each file than `read` gives.
  train::Dataset load_with(const DataRequest& request, const Run& run, Reader reader) const;
  /// The default `predict`, for clips that have been read already.
  Prediction predict_clips(const nn::ModelFile& model, const std::string& name,
                           std::vector<train::Clip> clips, const Run& run) const;
};

inline constexpr Setting classes_setting = Setting::text("classes", "A,B", "use only these labels");
inline constexpr Setting labels_setting = Setting::text(
    "labels", "TABLE", "take the labels from a table with the columns file and label");

/// The defaults of all that `train` takes for a recipe.
Settings settings_for(const Recipe& recipe);

}  // namespace neuma
