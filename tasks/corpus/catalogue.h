// A collection as a table with one row a file. Fresh analyses and a saved table take the same form,
// so one search serves both.
#pragma once

#include <neuma/base/json.h>
#include <neuma/base/table.h>
#include <neuma/tasks/corpus/analysis.h>

namespace neuma::corpus {

/// Which kinds of file a table has columns for.
struct Media {
  bool midi = true, audio = false;
};

/// A row for each analysis. With the `copies` among them, only the rows of `files_with_copies`, and
/// the further columns `group`, `copy` and `copy_of`.
Table catalogue_of(std::span<const Analysis> analyses, Media media = {},
                   const midi::Copies* copies = nullptr);
/// Those that have a copy, group by group.
std::vector<std::size_t> files_with_copies(const midi::Copies& copies);

/// What these columns need of a recording.
Measures measures_for(std::span<const std::string> column_names);

/// A key's place on the Camelot wheel, from 0 for 1A and 1 for 1B. A step of two is a fifth.
int camelot_place(midi::Key key);
/// "8A" for A minor.
std::string camelot_name(midi::Key key);
/// Reads that, or any spelling of `midi::parse_key`.
std::optional<midi::Key> parse_key_or_camelot(std::string_view cell);

/// The same columns with no rows.
Table header_of(const Table& table);

/// Builds a `Table` from rows.
class TableBuilder {
 public:
  void operator()(std::string_view row) const { text_ += row; }
  Table finish(const std::string& name) { return Table::parse(std::move(text_), name); }

  TableWriter out{*this, '\t'};

 private:
  mutable std::string text_;
};

enum class ColumnKind { text, number, flag, key, numbers, words };

/// Whether a column has numbers and nothing else.
bool holds_numbers(const Table& table, std::size_t column);
/// By its name if it is one of ours; else `number` or `text`.
ColumnKind kind_of(const Table& table, std::size_t column);
std::vector<ColumnKind> kinds_of(const Table& table);
/// Writes a cell as it is, but a number with a decimal point whatever mark its table has.
void copy_cell(const Table& table, std::size_t row, std::size_t column, ColumnKind kind,
               TableWriter& out);
/// A cell as its kind of value. An empty cell is null, or an empty list.
Json value_of(const Table& table, std::size_t row, std::size_t column, ColumnKind kind);
/// Reads yes, no, true, false, 1 or 0.
std::optional<bool> parse_flag(std::string_view cell);

}  // namespace neuma::corpus
