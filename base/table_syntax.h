// How a table's text divides into rows and cells. For table.cpp and table_writer.cpp only.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace neuma::table_syntax {

/// Whether a spreadsheet would take the text, less any apostrophes in front, for a formula.
bool looks_like_formula(std::string_view text);

/// Reads records as RFC 4180 has them, with any line end. A quote is special only where it opens a
/// cell and another closes that cell, so `"Heroes" live.mid` and `12" mix.mid` stand as they are.
class Scanner {
 public:
  Scanner(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Moves to the next record that is not blank. False at the end. Unless the text `is_whole`, it
  /// ends with a line, and a record whose quote may close later is left for `go_on_in`.
  bool next(bool is_whole = true);
  /// What has not been read, with which the text for `go_on_in` starts.
  std::string_view rest() const { return text_.substr(at_); }
  void go_on_in(std::string_view text) {
    text_ = text;
    at_ = 0;
  }
  /// Up to the last cell that is not empty. Valid until `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Empty cells at the end count too.
  std::size_t width() const { return width_; }
  /// From 1. Blank records count, and line ends within quotes do not.
  std::size_t row_number() const { return row_number_; }
  /// Whether a cell of this record opens a quote that neither ends the cell nor closes in its line.
  bool has_open_quote() const { return has_open_quote_; }
  bool starts_with_quote() const { return starts_with_quote_; }

 private:
  void read_record();
  bool read_quoted_cell();
  void read_plain_cell();
  std::size_t find_cell_end(std::size_t at) const;
  bool ends_cell(std::size_t at) const;
  std::size_t skip_spaces(std::size_t at) const;
  void undouble_quotes();

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0, width_ = 0, row_number_ = 0;
  bool has_open_quote_ = false, starts_with_quote_ = false, ran_out_ = false;
  std::vector<std::string_view> cells_;
  std::vector<std::size_t> with_doubled_quotes_;
  std::string undoubled_;
};

struct Layout {
  char separator;
  std::size_t header_row;  // As `Scanner::row_number`.
};

/// Judges by the first records.
Layout find_layout(std::string_view text);

}  // namespace neuma::table_syntax
