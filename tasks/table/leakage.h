// The ways in which a table gives its answers away: columns that count its rows, rows of one
// source, and neighbours in time.
#pragma once

#include <neuma/tasks/table/column.h>
#include <neuma/tasks/table/series.h>
#include <neuma/train/dataset.h>

namespace neuma::table {

enum class Role {
  input,
  counter,  // It numbers or dates the rows, so it says where a row stands, and not what it is.
  timeline  // It dates rows whose answers drift, so a model would just look up the neighbours.
};

/// Of the column at `place`, in these rows.
Role role_of(const Column& column, const Sheet& sheet, const Rows& rows, std::size_t place,
             const Answers& answers);

/// For each row, a hash of its cell, or 0 for a gap.
std::vector<std::uint64_t> group_keys(const Sheet& sheet, const Rows& rows, std::size_t place);

/// Whether a column names each row's song, artist, speaker or the like. Its name may say so. Else
/// its many values must each have one answer, and rows that are adjacent or alike in the `numbers`.
bool names_sources(const Column& column, const Sheet& sheet, const Rows& rows, std::size_t place,
                   const Answers& answers, const Rows& numbers);

/// The rows of each class, or all rows, in time order, if neighbours are alike in inputs and
/// answers. That is the table's own order, or that of a date. Otherwise nothing.
std::vector<Rows> timelines_of(const train::Dataset& data, std::span<const Column> columns,
                               const Answers& answers);

}  // namespace neuma::table
