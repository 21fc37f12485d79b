// Which columns of a sheet a model learns from, and where another sheet has them.
#pragma once

#include <neuma/tasks/table/leakage.h>
#include <neuma/train/monitor.h>

namespace neuma::table {

/// What the user says about the columns, by their numbers.
struct Wishes {
  Rows taken;  // Exactly these are inputs. If there are none, all that have no other use.
  Rows ignored, categories;
  Rows reserved;  // They hold targets, keys, folds or groups.
  bool finds_sources = true;
};

struct Inputs {
  std::vector<Column> columns;
  Rows places;   // Of each in the sheet.
  Rows keys;     // Other columns, which identify a row.
  Rows sources;  // Other columns, which name its song, artist or the like.
};

/// Notes each column that it leaves out unasked.
Inputs choose_inputs(const Sheet& sheet, const Rows& rows, const Answers& answers,
                     const Wishes& wishes, Problems& problems, train::Monitor& monitor);

/// The inputs that a model's `features` name: matched by name, or by position in an array.
Inputs match_inputs(const Sheet& sheet, const Json& features, Problems& problems);

}  // namespace neuma::table
