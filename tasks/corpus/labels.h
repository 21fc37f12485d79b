// Joins the user's table of labels to a catalogue.
#pragma once

#include <neuma/base/table.h>

namespace neuma::corpus {

struct Labelled {
  Table table;
  std::size_t unlabelled = 0;  // Files whose new cells are empty.
};

/// Adds the columns of `labels`, matching by `file`. A label's path may be any ending of the file's
/// path; if it fits several files, those nearest the top get it. A column whose name is taken
/// gets "label_" in front.
Labelled join_labels(const Table& catalogue, const Table& labels);

}  // namespace neuma::corpus
