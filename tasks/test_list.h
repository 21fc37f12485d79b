// A split as papers publish it: a list of the files to test on, among those of the data.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma {

class TestList {
 public:
  /// Whether the run's `test` is such a list, and not data of its own.
  static bool is_asked_for(const Recipe& recipe, const std::string& data, const Settings& settings);

  /// Reads a name from each line, or from the column `file` of a table. Before any work on the
  /// data, it finds them in its folder.
  TestList(const Recipe& recipe, const std::string& data, const Run& run);

  /// The run with which to load the data, whose recipe then holds out nothing by itself.
  const Run& run() const { return run_; }
  /// The listed files' names in the data's folder, sorted. Null if the data is a table.
  const std::vector<std::string>* names() const { return is_of_rows_ ? nullptr : &names_; }
  /// Fold 0 for the listed sources.
  train::Folds folds(const train::Dataset& data) const;
  /// The listed ones among the files with too little evidence.
  std::vector<train::Dataset::Blank> blanks(const train::Dataset& data) const;

 private:
  /// Those of `known` that the list means, sorted.
  std::vector<std::string> find_in(std::vector<std::string> known) const;

  std::string path_, data_;
  Run run_;
  bool is_of_rows_;
  std::vector<std::string> entries_, names_;
};

}  // namespace neuma
