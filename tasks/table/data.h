// From a sheet and the user's settings to a data set.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/tasks/table/sheet.h>

namespace neuma::table {

/// Each row is a sample, and a source of its own. The data set's `features` name its inputs and
/// targets.
train::Dataset load(const DataRequest& request, const Run& run);

/// Of one sample. Only the user's own layers see the steps of a sequence apart.
nn::Shape shape_of(const Json& features);

/// These rows without targets, with the inputs that a model's `features` name: matched by name, or
/// by position in an array.
train::Dataset inputs_of(const Sheet& sheet, std::span<const std::size_t> rows,
                         const Json& features);

}  // namespace neuma::table
