// Which row of another table, of labels or folds, belongs to each row of a sheet.
#pragma once

#include <neuma/tasks/table/sheet.h>
#include <neuma/train/monitor.h>

namespace neuma::table {

inline constexpr std::size_t no_row = SIZE_MAX;

struct Join {
  Rows rows;  // For each sample, its row of the other table, or `no_row`.
  Rows key;   // The samples' columns that it went by; none if the rows agree as they stand.
  bool by_order = false;  // For want of a key.
};

/// Goes by the key that both have: `file`, where a path may be any ending of the sample's; else a
/// column that identifies the rows, or several together. Only tables that share nothing go by
/// order. `values` are the columns that are wanted of `other`. Rows of one key must agree in them.
Join join_tables(const Sheet& samples, const Sheet& other, const Rows& values,
                 train::Monitor& monitor);

/// Such as id, track_id, Row No. or the nameless index of pandas and R.
bool is_key_name(std::string_view name);
/// A cell as a key, in which 15, 15.0 and 015 are one. Empty for a gap.
std::string key_text(const Sheet& sheet, std::size_t row, std::size_t column);

}  // namespace neuma::table
