// What is to be predicted: a class or some numbers for each sample of a sheet.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/tasks/table/sheet.h>

namespace neuma::table {

/// The first of `name` and its endings after each '/' that `fits`, or nothing. So the paths in a
/// table of features match the shorter ones in a table of labels or folds.
std::string fitting_name(std::string name, FunctionRef<bool(std::string_view)> fits);

class Targets {
 public:
  /// The columns `names` of `samples`, or of the file `labels` if that is not empty. Its rows match
  /// by `file` if both have that column, else by their order. With no names: `label`, or all the
  /// columns of an array of labels.
  Targets(const Sheet& samples, const std::string& labels, std::vector<std::string> names);
  Targets(const Targets&) = delete;

  std::vector<std::string> names() const;
  /// Whether this column of the samples is one of the targets, or would be but for `labels`.
  bool holds(std::size_t column) const;
  /// The samples that have targets.
  const std::vector<std::size_t>& rows() const { return rows_; }

  /// Text is a class, and a fraction is not. For whole numbers the `outputs` of the user's layers
  /// decide; with 0, they are classes if they are few or the column is `label` or `class`.
  bool look_like_classes(std::size_t outputs) const;
  /// A number has one spelling here, so that 1 and 1.0 are one class.
  std::string label(std::size_t row) const;
  /// The distinct labels of these rows: numbers by size, then text in byte order.
  std::vector<std::string> labels(std::span<const std::size_t> rows) const;
  /// Throws if two labels are probably one, as `find_misspelling` judges.
  void refuse_misspellings() const;
  /// [rows, targets]
  std::vector<float> values(std::vector<std::size_t> rows) const;

 private:
  const Sheet& sheet() const { return other_ ? *other_ : samples_; }
  void match_by_file();

  const Sheet& samples_;
  std::optional<Sheet> other_;
  std::vector<std::size_t> columns_, rows_;
  std::vector<std::size_t> row_in_sheet_;  // For each sample.
  bool one_hot_ = false;
};

/// The order of `Targets::labels`.
bool label_before(const std::string& a, const std::string& b);

}  // namespace neuma::table
