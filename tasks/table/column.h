// What a column holds, and how each of its cells becomes one float. This is only reading: what is
// learned from the values is in encoding.h.
#pragma once

#include <neuma/base/json.h>
#include <neuma/tasks/table/problems.h>
#include <neuma/tasks/table/sheet.h>
#include <neuma/tasks/table/times.h>

namespace neuma::table {

struct Column {
  enum class Kind {
    number,
    flag,      // 1 for yes, 0 for no.
    category,  // Its place in `categories`, or their count for any other.
    date,      // In days.
    clock,     // A time of day, in seconds.
    duration,  // In seconds.
    text,      // Names or prose, which hardly repeat. Never an input.
    blank      // Gaps, or one text throughout. Never an input.
  };

  std::string name;
  Kind kind = Kind::number;
  /// A number or date v is read as (v - origin) * scale, so that a float can hold it.
  double origin = 0, scale = 1;
  std::vector<std::string> categories;  // The commonest first. A model leaves unused ones empty.
  std::optional<DayOrder> order;        // If its dates have shown one.
  /// Of durations: 2 for 3:45, 3 for 03:45:00, which a spreadsheet makes of that, and 0 for others.
  std::size_t parts = 0;
  bool calendar_only = false;  // Of a date: its place in the year, week and day.
  bool is_saved = false;       // A model's column of numbers takes true and false for 1 and 0.

  bool is_plain() const { return kind == Kind::number && origin == 0 && scale == 1; }
};

/// Finds out what these rows of a column hold. Throws for numbers with units, or ambiguous dates. A
/// few stray cells do not change the kind, so that `read_cells` names them.
Column survey(const Sheet& sheet, const Rows& rows, std::size_t place, bool as_categories = false);

/// A cell of a column of numbers, flags or times, before `origin` and `scale`. NaN for a gap, and
/// nothing for a cell of another kind.
std::optional<double> value_of(const Column& column, const Sheet& sheet, std::size_t row,
                               std::size_t place, std::size_t step = 0);

/// [rows, steps, columns], read on all threads, with NaN for a gap. `places` has the number of each
/// column in the sheet. The first cell of another kind in each column is a problem.
std::vector<float> read_cells(const Sheet& sheet, const Rows& rows, std::vector<Column> columns,
                              const Rows& places, Problems& problems);

/// Saves the columns' names in `features` under `key`, and beside them how those that are not plain
/// are read.
void save_columns(std::span<const Column> columns, std::string_view key, Json& features);
std::vector<Column> load_columns(const Json& features, std::string_view key);

}  // namespace neuma::table
