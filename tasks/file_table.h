// Tables that say something about each file of a data folder: its label, its fold.
#pragma once

#include <neuma/base/table.h>
#include <neuma/base/text.h>
#include <neuma/train/folder.h>

namespace neuma {

/// One column of a table, looked up by the column `file`.
class FileTable {
 public:
  enum class Gaps { refused, allowed };

  /// A file may be listed twice, but only with the same value.
  FileTable(const std::string& path, std::string_view column, Gaps gaps = Gaps::refused);

  /// Within the data folder, with '/' between the parts, no "./" in front and `composed` accents.
  /// Sorted.
  const std::vector<std::string>& names() const { return names_; }
  /// Where the nth name's file is, if the data is in `folder`.
  std::string path(std::size_t n, const std::string& folder) const;
  /// Of the nth name. Empty only where gaps are allowed.
  std::string_view value(std::size_t n) const { return trim(table_.cell(rows_[n], column_)); }
  std::optional<double> number(std::size_t n) const { return table_.try_number(rows_[n], column_); }
  /// The fold of each name. Folds are all names, or all whole numbers, which get one spelling.
  std::vector<std::string> folds() const;
  /// For errors: the table, row and column of the nth name's value.
  std::string place(std::size_t n) const { return table_.place(rows_[n], column_); }
  std::optional<std::size_t> find(std::string_view name) const;
  const std::string& path() const { return table_.name(); }
  /// The whole table, and the nth name's row in it.
  const Table& table() const { return table_; }
  std::size_t row(std::size_t n) const { return rows_[n]; }
  /// The number of the name in any row.
  std::size_t name_in(std::size_t row) const { return *find(name_of(row)); }

 private:
  std::string name_of(std::size_t row) const;

  Table table_;
  std::size_t files_, column_;
  std::vector<std::string> names_;
  std::vector<std::size_t> rows_;
};

/// Without case, spaces, a final full stop, or the full width of East Asian keyboards.
std::string plain_spelling(std::string_view text);

/// Two of these distinct labels that are probably one: they differ only in case, spaces or a final
/// full stop.
std::optional<std::pair<std::size_t, std::size_t>> find_misspelling(
    std::span<const std::string> labels);

}  // namespace neuma
