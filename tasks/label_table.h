// The labels of files, from a table.
#pragma once

#include <neuma/tasks/file_table.h>
#include <neuma/tasks/recipe.h>
#include <neuma/train/task.h>

namespace neuma {

/// A cell as it looks: one plain space between words, and nothing of zero width.
std::string visible(std::string_view cell);

/// Whether a column's cells look like classes, lists of tags or quantities.
train::Task guess_task(const FileTable& table);
/// Throws unless they look like classes.
void require_classes(const FileTable& table);
/// The marks between the tags in these cells. A name has no semicolon, but may have a comma or a
/// slash ("R&B/Soul"). Empty if no cell looks like a list.
std::string_view tag_separators(std::span<const std::string> cells);
/// Throws if two of these distinct labels are probably one.
void refuse_misspellings(const FileTable& table, std::span<const std::string> labels);

/// The files in the request's folder, with their classes from a table. Those without one are left
/// out, with a note.
train::FileList files_of_label_table(const FileTable& table, const DataRequest& request,
                                     train::Monitor& monitor);

}  // namespace neuma
