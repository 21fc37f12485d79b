// From a sheet and the user's settings to a data set.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/tasks/table/sheet.h>

namespace neuma::table {

/// Each row is a sample, and a source of its own. A sample has one float for each column, which an
/// `Encoding` turns into a learner's inputs. The data set's `features` name its inputs and targets.
train::Dataset load(const DataRequest& request, const Run& run);

/// Of one sample. Only the user's own layers see the steps of a sequence apart.
nn::Shape shape_of(const Json& features);

/// Reads numbers as they were written in the table that the model with this `info` learned from.
Sheet sheet_for(const std::string& path, const Json& info);
/// All rows without targets, with the inputs that a model's `features` name.
train::Dataset inputs_of(const Sheet& sheet, const Json& features);

struct Encoded {
  train::Dataset data;
  nn::Scaler scaler;
};

/// All rows as a learner would see them, where nothing is to be predicted. The `reserved` columns
/// are left out, and so are counters and names.
Encoded encode_all(const Sheet& sheet, const Rows& reserved, train::Monitor& monitor);

}  // namespace neuma::table
