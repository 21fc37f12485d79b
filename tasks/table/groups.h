// What decides how the rows of a sheet are split: the folds that the user gives, or their groups.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/tasks/table/leakage.h>

namespace neuma::table {

/// The sheet's own column that the setting "folds" names, if it names one.
std::optional<std::size_t> column_of_folds(const Sheet& sheet, const Settings& settings);
/// For each row of the sheet, its fold by that column or by the file that "folds" names; nothing if
/// it is a count or not given. Takes the rows that have no fold out of `rows`.
std::vector<int> given_folds(const Sheet& sheet, Rows& rows, const Run& run);
/// Gives the data, whose samples are these `rows`, the folds that they have.
void follow_folds(train::Dataset& data, const std::vector<int>& folds, const Rows& rows,
                  const Settings& settings);

/// Groups the rows of one file or folder, and those that agree in a column that the data's
/// `features` name as "groups".
void group_sources(train::Dataset& data, const Sheet& sheet, const Rows& rows,
                   const Settings& settings, train::Monitor& monitor);
/// Groups copies of a row, or neighbours in time. Of those, the last are marked as the test part,
/// and a count of folds gets unbroken stretches.
void group_similar(train::Dataset& data, std::span<const Column> columns, const Answers& answers,
                   const Settings& settings, train::Monitor& monitor);

}  // namespace neuma::table
