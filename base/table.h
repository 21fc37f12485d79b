// Tables as text: labels, folds, features and the user's own data.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/base/system.h>
#include <neuma/base/table_cells.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

/// What is known about a table before it is read.
struct TableOptions {
  bool has_header = true;  // Without one, the columns are named by their numbers, from 0.
  /// That of related tables. It decides how 1.234 is read where the table itself does not.
  char usual_decimal_mark = 0;
  /// Halves the memory that numbers take. Their text then comes from `copy_of` alone.
  bool packs_numbers = false;
};

/// A UTF-8 table with commas, semicolons or tabs between its cells and a header that names the
/// columns. Titles above the header, empty rows and spaces around a cell are left out; a row that
/// ends early has empty cells. It takes about the file's size in memory.
///
///     const Table table = Table::read("folds.tsv");
///     const std::size_t file = table.column("file"), fold = table.column("fold");
///     for (std::size_t row = 0; row < table.rows(); ++row) {
///       use(table.text(row, file), table.integer(row, fold));
///     }
class Table {
 public:
  static constexpr std::uint64_t most_bytes = std::uint64_t{2} << 30;

  static Table read(const std::string& path, const TableOptions& options = {});
  /// `name` stands for the text in errors.
  static Table parse(std::string_view text, std::string name, const TableOptions& options = {});

  const std::string& name() const { return name_; }
  /// Below the header. There may be none.
  std::size_t rows() const { return row_numbers_.size(); }
  /// As the header spells them. Empty for a column that has values but no name.
  const std::vector<std::string>& columns() const { return columns_; }

  /// The column of that name, in any case and with ' ', '-' and '_' alike. Throws if two fit.
  std::optional<std::size_t> find(std::string_view column_name) const;
  /// As `find`, but a missing column is an error that lists those there are.
  std::size_t column(std::string_view column_name) const;

  /// May be empty. Lives as long as the table stays in place.
  std::string_view cell(std::size_t row, std::size_t column) const;
  std::string copy_of(std::size_t row, std::size_t column) const;
  /// These three throw for a cell that is empty or of another kind.
  std::string_view text(std::size_t row, std::size_t column) const;
  double number(std::size_t row, std::size_t column) const;
  std::int64_t integer(std::size_t row, std::size_t column) const;
  /// Nothing where `number` would throw.
  std::optional<double> try_number(std::size_t row, std::size_t column) const;
  char decimal_mark() const { return decimal_mark_; }

  /// "data.csv: row 7, column 'tempo'", to start an error. Rows count as in a spreadsheet.
  std::string place(std::size_t row, std::size_t column) const;
  std::size_t row_number(std::size_t row) const { return row_numbers_[row]; }

 private:
  /// `read` fills a buffer as `InputFile::read` does, from a text of about `size` bytes.
  Table(FunctionRef<std::size_t(std::span<char>)> read, std::uint64_t size, std::string name,
        const TableOptions& options);
  /// Nothing past the end of a row.
  std::optional<std::size_t> index_of(std::size_t row, std::size_t column) const;
  void drop_blank_columns();
  void index_columns();
  bool find_decimal_mark(char separator, char usual);
  void find_doubtful_columns(bool mark_is_known, bool points_are_foreign);

  std::string name_;
  TableCells cells_;
  std::vector<std::uint32_t> row_starts_;  // Each row's first cell, and the count of all cells.
  std::vector<std::uint32_t> row_numbers_;
  std::vector<std::string> columns_;
  std::vector<std::size_t> positions_;  // Of each column within a row of the file.
  std::vector<std::pair<std::string, std::size_t>> index_;  // Plain names in order, with columns.
  char decimal_mark_ = '.';
  std::vector<char> doubtful_;  // For each column, whether the decimal mark may set off thousands.
};

/// Whether a cell stands for a missing value: empty, NA, N/A, NaN, null, ?, -, #N/A and the like.
bool is_missing(std::string_view cell);

/// Whether the path ends in .csv or .tsv.
bool is_table_path(std::string_view path);

/// Writes a table row by row; `Table` reads every text back as it was. A text that a spreadsheet
/// would run as a formula gets an apostrophe in front, which `Table` takes off again.
///
///     TableWriter out("scores.csv");
///     out.row("file", "score");
///     out.row(path, 0.5F);                     // Or: out.add(path).add(floats).end_row();
///     out.finish();
class TableWriter {
 public:
  /// Commas for .csv, else tabs. The file appears, or replaces an older one, at `finish`.
  explicit TableWriter(const std::string& path);
  /// Hands each finished row to `sink(std::string_view)`, which must outlive the writer.
  template <class Sink>
  TableWriter(Sink& sink, char separator) : sink_(sink), separator_(separator) {}

  TableWriter& add(std::string_view text);
  /// The fewest digits that read back to the same bits. NaN leaves the cell empty.
  TableWriter& add(double number);
  TableWriter& add(float number);
  template <std::integral T>
  TableWriter& add(T number) {
    return add_plain(std::to_string(number));
  }
  /// One cell each.
  TableWriter& add(std::span<const float> numbers);
  TableWriter& add(std::span<const std::string> texts);
  void end_row();

  template <class... Cells>
  void row(const Cells&... cells) {
    (add(cells), ...);
    end_row();
  }

  void finish();

 private:
  TableWriter& add_plain(std::string_view cell);

  std::optional<OutputFile> file_;
  std::optional<FunctionRef<void(std::string_view)>> sink_;
  char separator_;
  std::string line_;
  std::size_t cells_ = 0;
};

}  // namespace neuma
