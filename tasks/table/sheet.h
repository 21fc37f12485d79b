// A file of samples: a table with one in each row, or a .npy array with one in each first index.
#pragma once

#include <neuma/base/npy.h>
#include <neuma/base/table.h>
#include <neuma/train/dataset.h>

namespace neuma::table {

/// Numbers of rows, or of columns.
using Rows = std::vector<std::size_t>;

class Sheet {
 public:
  /// `usual_decimal_mark` is that of the table that a model was trained on.
  explicit Sheet(const std::string& path, char usual_decimal_mark = 0);

  const std::string& path() const { return path_; }
  bool is_array() const { return !table_; }
  /// False for an array, and for a table whose first row is data.
  bool has_header() const { return has_header_; }
  char decimal_mark() const { return table_ ? table_->decimal_mark() : '.'; }
  std::size_t rows() const { return table_ ? table_->rows() : array_.shape[0]; }
  Rows all_rows() const;
  /// Of each sample: 1, unless an array is [samples, steps, columns].
  std::size_t steps() const { return has_steps() ? array_.shape[1] : 1; }
  bool has_steps() const { return array_.shape.size() == 3; }
  /// Without a header, they are named by their numbers, from "0".
  const std::vector<std::string>& columns() const { return table_ ? table_->columns() : numbers_; }
  std::optional<std::size_t> find(std::string_view name) const;
  /// Throws if there is none.
  std::size_t column(std::string_view name) const;

  /// From the column `file`; else "row 1" for the first sample.
  std::string name(std::size_t row) const;
  /// These rows, which are in order, by their names.
  LazyVector<train::Source> sources(const Rows& rows) const;
  std::string place(std::size_t row, std::size_t column) const;

  /// Without spaces around it, with plain spaces within and `composed` accents. May be empty.
  std::string text(std::size_t row, std::size_t column, std::size_t step = 0) const;
  /// Finite, or nothing.
  std::optional<double> try_number(std::size_t row, std::size_t column, std::size_t step = 0) const;
  /// The same for these columns of a row, with NaN for nothing.
  void try_numbers(std::size_t row, const Rows& columns, std::size_t step, double* values) const;
  /// Throws, and says why the cell is no number.
  [[noreturn]] void refuse_number(std::size_t row, std::size_t column, std::size_t step = 0) const;

 private:
  std::size_t index(std::size_t row, std::size_t column, std::size_t step) const {
    return (row * steps() + step) * numbers_.size() + column;
  }
  void read_array();

  std::string path_;
  std::optional<Table> table_;
  std::optional<std::size_t> file_column_;
  bool has_header_ = false;
  NpyArray array_;
  std::vector<std::string> numbers_;
};

/// Whether floats would blur numbers that lie so close together, so far from zero.
bool needs_centring(double least, double most);
/// The words of a column's name, in lower case: track and id for "trackId" or "Track ID".
std::vector<std::string> words_of(std::string_view name);
/// Whether any of the words of a column's name is in the list, which has spaces between its words.
bool has_word(std::string_view name, std::string_view list);

}  // namespace neuma::table
