// Training and scoring by a recipe, from the files on disk to the result.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/train/overlap.h>

#include <optional>

namespace neuma {
namespace train {
struct Predictions;
}
class TestList;

struct Outcome {
  /// Trained on `training`. In cross-validation that is all the data, and the score is the folds'.
  std::optional<nn::ModelFile> model;
  train::Dataset training, test;
  nn::Tensor scores;                            // A row for each sample of `test`.
  std::optional<train::Evaluation> evaluation;  // None if nothing was held out.
  std::string protocol;                         // "5 folds", "4 of 20 held out, by groups"
  /// Says what the test data shares with the training data, if anything.
  std::string leakage;
  /// For each file or row of `test`, with the fold that held it out; see train/predictions.h. Null
  /// for a recipe that does not give each a class, tags or numbers.
  std::shared_ptr<const train::Predictions> predictions;
  /// How `search` chose the settings of `model`: the "figure", its "candidates", and the "chosen".
  Json search;
  Json record;  // See `Experiment::record`.

  /// Where each label is one long recording, nothing can be held out. Then another model learns
  /// the start of each and labels the last blocks, which says little about other music.
  struct SameRecordings {
    double accuracy;
    std::size_t blocks;
  };
  std::optional<SameRecordings> same_recordings;
};

inline constexpr const char* separate_test_protocol = "separate test data";

/// The key, in a model's `info`, of `train::sketch_of` the data that it learned from.
inline constexpr const char* sketch_key = "training_sketch";

class Experiment {
 public:
  /// Reads the data, and decides the split as the run's settings ask.
  Experiment(const Recipe& recipe, const std::string& path, Run run);

  const train::Dataset& data() const { return data_; }
  /// What `--test` names, if anything.
  const train::Dataset& separate_test() const { return separate_test_; }
  /// Cross-validates in so many folds, in place of the split so far.
  void draw_folds(std::size_t count);
  /// Has each training first choose among these settings, as `grid_of` reads them, by
  /// cross-validation within its own training part (nested cross-validation).
  void search(std::string_view text);
  /// All that decides the model: the recipe, its settings, the seed, the split and the data's hash.
  Json record() const;
  /// Without `with_model`, cross-validation saves itself the last training.
  Outcome train(bool with_model = true) const;
  /// The model that `train` gives with --folds or --test, without a score or the record.
  nn::ModelFile learn_from_all() const;

 private:
  void follow_table_of_folds(const std::string& path, DataRequest request);
  void number_folds(const LazyVector<std::string>& of_sources);
  void follow_list(const TestList& list, const DataRequest& request);
  void choose_split();
  void read_separate_test(const std::string& path);
  /// Empty if `separate_test_` shares nothing with the training data.
  std::string describe_overlap() const;
  train::Dataset with_listed_groups(train::Dataset data) const;
  static void require_all_labels(const train::Dataset& training);
  nn::ModelFile learn(const train::Dataset& training, const Run& run) const;
  /// With the settings of a search, if there is one, whose result then goes to `search`.
  nn::ModelFile choose_and_learn(const train::Dataset& training, Json& search) const;
  train::Folds inner_folds(const train::Dataset& training) const;
  void cross_validate(Outcome& outcome) const;
  void test_once(Outcome& outcome) const;
  std::optional<Outcome::SameRecordings> test_on_same_recordings() const;
  void note_untested_labels(const Outcome& outcome) const;

  const Recipe& recipe_;
  Run run_;
  train::Dataset data_, separate_test_;
  train::Folds folds_;
  int fold_count_ = 0;      // Zero unless it cross-validates.
  train::Overlap overlap_;  // Of `separate_test_` with `data_`.
  std::vector<std::string> fold_names_;
  std::vector<std::string> listed_groups_;  // For each source, if a table of folds has groups.
  bool follows_list_ = false;
  std::vector<Json> grid_;  // Of `search`.
  std::string search_text_;
};

/// The data at `path`, as `model` is to score it.
train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run);
/// A model's scores as they will be once it is saved, which may be in half precision.
nn::Tensor score_as_saved(const Recipe& recipe, const nn::ModelFile& model,
                          const train::Dataset& test, const Run& run);
/// Gives `outcome` the scores and the evaluation of its `test`.
void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome);

/// Scores a saved model on labelled data, or on those of its files that `test` lists. The figure
/// `training_data` says whether the model learned from most of it, and is null where the model's
/// record cannot tell.
Outcome evaluate_on(const Recipe& recipe, const nn::ModelFile& model, const std::string& path,
                    const Run& run);

}  // namespace neuma
