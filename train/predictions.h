// What a model answered for each tested file or row, beside the truth: all that a score comes from.
#pragma once

#include <neuma/train/task.h>

namespace neuma::train {

/// As a table, it has the columns `file`, `group` and `fold`, and then
///
///     classes           truth, prediction, and score_LABEL for each label
///     tags              truth_TAG, prediction_TAG and score_TAG for each tag
///     one number        truth, prediction
///     several numbers   truth_TARGET and prediction_TARGET for each target
struct Predictions {
  Task task = Task::classes;
  std::vector<std::string> outputs;  // The labels, tags or targets.

  struct Case {
    std::string file, group, fold;
  };
  LazyVector<Case> cases;
  std::vector<std::uint32_t> groups;  // For each case, from 0 and without gaps.
  /// [cases, width]: a label's number (`no_label` for no answer), 0 or 1 for each tag, or numbers.
  std::vector<double> truths, answers;
  bool has_doubles = false;  // Whether those need more digits than a float has.
  /// For each case, one for each output. Empty for numbers, and for classes that were read.
  LazyVector<std::vector<float>> scores;

  std::size_t size() const { return groups.size(); }
  std::size_t width() const { return task == Task::classes ? 1 : outputs.size(); }

  /// The table, as an object with an array for each column. A missing value is null.
  Json columns() const;
  void save(const std::string& path) const;
  /// Any such table. It may lack `group`, `fold` and the scores of classes.
  static Predictions read(const std::string& path);
};

/// For each of `keys`, a number from 0, in the order in which they first appear. They must be
/// small, as the places of `Dataset::groups` are.
std::vector<std::uint32_t> renumbered(std::span<const std::size_t> keys);

}  // namespace neuma::train
