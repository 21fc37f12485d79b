// A file of samples: a table with one in each row, or a .npy array with one in each first index.
#pragma once

#include <neuma/base/npy.h>
#include <neuma/base/table.h>

namespace neuma::table {

class Sheet {
 public:
  explicit Sheet(const std::string& path);

  const std::string& path() const { return path_; }
  bool is_array() const { return !table_; }
  std::size_t rows() const { return table_ ? table_->rows() : array_.shape[0]; }
  /// Of each sample: 1, unless an array is [samples, steps, columns].
  std::size_t steps() const { return has_steps() ? array_.shape[1] : 1; }
  bool has_steps() const { return array_.shape.size() == 3; }
  /// An array's are named by their numbers, from "0".
  const std::vector<std::string>& columns() const { return table_ ? table_->columns() : numbers_; }
  std::optional<std::size_t> find(std::string_view name) const;
  /// Throws if there is none.
  std::size_t column(std::string_view name) const;

  bool has_names() const { return file_column_.has_value(); }
  /// From the column `file`; else "row 1" for the first sample.
  std::string name(std::size_t row) const;
  std::string place(std::size_t row, std::size_t column) const;

  /// Without spaces around it. May be empty.
  std::string text(std::size_t row, std::size_t column) const;
  std::optional<double> try_number(std::size_t row, std::size_t column) const;
  /// Finite. True and false count as 1 and 0.
  float number(std::size_t row, std::size_t column, std::size_t step = 0) const;
  /// [rows, steps, columns], read on all threads.
  std::vector<float> numbers(std::span<const std::size_t> rows,
                             std::span<const std::size_t> columns) const;

 private:
  std::size_t index(std::size_t row, std::size_t column, std::size_t step) const {
    return (row * steps() + step) * numbers_.size() + column;
  }

  std::string path_;
  std::optional<Table> table_;
  std::optional<std::size_t> file_column_;
  NpyArray array_;
  std::vector<std::string> numbers_;
};

}  // namespace neuma::table
