// The labels of files, from a table.
#pragma once

#include <neuma/tasks/file_table.h>
#include <neuma/tasks/recipe.h>

namespace neuma {

/// The files in the request's folder that a table with the columns `file` and `label` lists. Those
/// without a label are left out, with a note. To train, the labels must be classes: quantities and
/// lists of tags are refused, unless the request's `classes` names them.
train::FileList files_of_label_table(const FileTable& table, const DataRequest& request,
                                     train::Monitor& monitor);

}  // namespace neuma
