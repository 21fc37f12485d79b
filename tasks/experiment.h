// Training and scoring by a recipe, from the files on disk to the result.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/train/overlap.h>

#include <optional>

namespace neuma {

struct Outcome {
  /// Trained on `training`. In cross-validation that is all the data, and the score is the folds'.
  std::optional<nn::ModelFile> model;
  train::Dataset training, test;
  nn::Tensor scores;                            // A row for each sample of `test`.
  std::optional<train::Evaluation> evaluation;  // None if nothing was held out.
  std::string protocol;                         // "5 folds", "4 of 20 held out, by groups"
  /// Says what the test data shares with the training data, if anything.
  std::string leakage;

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
  /// All that decides the model: the recipe, its settings, the seed, the split and the data's hash.
  Json record() const;
  /// Without `with_model`, cross-validation saves itself the last training.
  Outcome train(bool with_model = true) const;
  /// The model that `train` gives with --folds or --test, without a score or the record.
  nn::ModelFile learn_from_all() const;

 private:
  void follow_table_of_folds(const std::string& path, DataRequest request);
  void choose_split();
  void read_separate_test(const std::string& path);
  nn::ModelFile learn(const train::Dataset& training) const;
  void cross_validate(Outcome& outcome) const;
  std::optional<Outcome::SameRecordings> test_on_same_recordings() const;
  void note_untested_labels(const Outcome& outcome) const;

  const Recipe& recipe_;
  Run run_;
  train::Dataset data_, separate_test_;
  train::Folds folds_;
  int fold_count_ = 0;      // Zero unless it cross-validates.
  train::Overlap overlap_;  // Of `separate_test_` with `data_`.
};

/// The data at `path`, as `model` is to score it.
train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run);
/// Gives `outcome` the scores and the evaluation of its `test`.
void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome);

/// Scores a saved model on labelled data. The figure `training_data` says whether the model learned
/// from most of it, and is null where the model's record cannot tell.
Outcome evaluate_on(const Recipe& recipe, const nn::ModelFile& model, const std::string& path,
                    const Run& run);

}  // namespace neuma
