// Groups from a table of labels that also names each file's artist, speaker or the like.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/train/dataset.h>
#include <neuma/train/monitor.h>

namespace neuma {

/// What a model could recognise in place of the label, with spaces between the words.
inline constexpr std::string_view source_words =
    "song artist album speaker singer performer composer musician band author piece recording "
    "subject participant patient person user listener session";

/// The text in a column, for a source of the data.
using CellOf = FunctionRef<std::string(std::size_t source, std::size_t column)>;

/// Groups by one of the columns with such a name, and says so: the one with the fewest values that
/// still leaves most labels two groups. Data that is not `to_split` gets the keys of all of them.
void group_by_source_column(train::Dataset& data, std::span<const std::string> columns, CellOf cell,
                            bool to_split, train::Monitor& monitor);

}  // namespace neuma
