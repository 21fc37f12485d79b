// What is to be predicted: a class or some numbers for each sample of a sheet.
#pragma once

#include <neuma/tasks/table/column.h>
#include <neuma/tasks/table/join.h>
#include <neuma/train/dataset.h>

namespace neuma::table {

class Targets {
 public:
  /// The columns `names` of `samples`, or of the file `labels` if that is not empty. With no names:
  /// `label`, or all the columns of an array of labels. One of the `classes` is never a gap.
  Targets(const Sheet& samples, const std::string& labels, std::vector<std::string> names,
          std::span<const std::string> classes, train::Monitor& monitor);
  Targets(const Targets&) = delete;

  std::vector<std::string> names() const;
  /// Whether this column of the samples is one of the targets, or would be but for `labels`.
  bool holds(std::size_t column) const;
  /// The samples that have targets.
  const Rows& rows() const { return rows_; }
  /// The samples' columns on which the labels were joined.
  const Rows& key() const { return join_.key; }
  bool goes_by_order() const { return join_.by_order; }
  /// Groups the data, whose samples are these `rows`, by a column that only the labels' file has.
  void group(train::Dataset& data, const Rows& rows, bool to_split, train::Monitor& monitor) const;

  /// Text is a class, and a fraction is not. For whole numbers the `outputs` of the user's layers
  /// decide; with 0, they are classes if they are few or the column is `label` or `class`.
  bool look_like_classes(std::size_t outputs) const;
  /// The distinct labels, as they first occur.
  const std::vector<std::string>& labels() const { return index_labels(SIZE_MAX); }
  /// The place of a sample's label among them, once they have been asked for.
  std::size_t label_of(std::size_t row) const { return label_numbers_[row]; }
  /// Throws if two labels are probably one, as `find_misspelling` judges.
  void refuse_misspellings() const;

  /// How targets that are numbers are read.
  std::vector<Column> columns() const;
  /// [rows, targets]
  std::vector<float> values(Rows rows, const std::vector<Column>& columns,
                            Problems& problems) const;

 private:
  const Sheet& sheet() const { return other_ ? *other_ : samples_; }
  /// As it is written; but where all are whole numbers, 1 and 1.0 are one class.
  std::string label(std::size_t row) const;
  /// Stops when there are more than `most`.
  const std::vector<std::string>& index_labels(std::size_t most) const;
  Rows in_sheet(Rows rows) const;
  void keep_labelled(std::span<const std::string> classes, train::Monitor& monitor);

  const Sheet& samples_;
  std::optional<Sheet> other_;
  Rows columns_, rows_;
  Join join_;
  bool one_hot_ = false, all_whole_ = false;
  mutable std::vector<std::string> labels_;
  mutable std::vector<std::uint32_t> label_numbers_;  // For each sample; empty until all are known.
};

/// The order of a model's labels: numbers by size, then text in byte order.
bool label_before(const std::string& a, const std::string& b);

}  // namespace neuma::table
