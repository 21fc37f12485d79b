#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/labels.h>

#include <algorithm>
#include <map>

namespace neuma::corpus {
namespace {

std::string plain_path(std::string_view path) {
  std::string plain = composed(path);
  std::replace(plain.begin(), plain.end(), '\\', '/');
  while (plain.starts_with("./")) plain.erase(0, 2);
  return plain;
}

/// The rows of a table of labels, by path.
using LabelIndex = std::map<std::string, std::size_t, std::less<>>;

LabelIndex index_of(const Table& labels) {
  const std::size_t file = labels.column("file");
  LabelIndex index;
  for (std::size_t row = 0; row < labels.rows(); ++row) {
    const std::size_t first = index.emplace(plain_path(labels.text(row, file)), row).first->second;
    for (std::size_t column = 0; column < labels.columns().size(); ++column) {
      if (column == file || labels.cell(row, column) == labels.cell(first, column)) continue;
      fail(labels.place(row, column), ": differs from row ", labels.row_number(first),
           ", which has the same file");
    }
  }
  return index;
}

struct Match {
  std::size_t row, depth;  // The depth is the number of folders that the label's path lacks.
};

/// The row that has the longest ending of `path`.
std::optional<Match> match_in(const LabelIndex& index, std::string_view path) {
  for (std::size_t depth = 0;; ++depth, path.remove_prefix(path.find('/') + 1)) {
    if (const auto row = index.find(path); row != index.end()) return Match{row->second, depth};
    if (path.find('/') == std::string_view::npos) return std::nullopt;
  }
}

/// For each file of the catalogue, its row of `labels`.
std::vector<std::optional<Match>> match_files(const Table& catalogue, const Table& labels) {
  const LabelIndex index = index_of(labels);
  const std::size_t file = catalogue.column("file");
  const std::string here = absolute_path(".");
  std::vector<std::optional<Match>> matches;
  std::vector<std::size_t> least_depth(labels.rows(), SIZE_MAX);
  for (std::size_t row = 0; row < catalogue.rows(); ++row) {
    const std::string path = plain_path(catalogue.cell(row, file));
    const auto& match =
        matches.emplace_back(match_in(index, path.starts_with('/') ? path : join_path(here, path)));
    if (match) least_depth[match->row] = std::min(least_depth[match->row], match->depth);
  }
  for (auto& match : matches) {
    if (match && match->depth > least_depth[match->row]) match.reset();
  }
  return matches;
}

}  // namespace

Labelled join_labels(const Table& catalogue, const Table& labels) {
  const auto matches = match_files(catalogue, labels);
  TableBuilder builder;
  builder.out.add(catalogue.columns());
  std::vector<std::size_t> added;
  std::vector<ColumnKind> added_kinds;
  for (std::size_t column = 0; column < labels.columns().size(); ++column) {
    std::string name = lower(labels.columns()[column]);
    if (column == labels.column("file") || name.empty()) continue;
    while (catalogue.find(name)) name.insert(0, "label_");
    builder.out.add(name);
    added.push_back(column);
    added_kinds.push_back(holds_numbers(labels, column) ? ColumnKind::number : ColumnKind::text);
  }
  builder.out.end_row();

  const std::vector<ColumnKind> kinds = kinds_of(catalogue);
  std::size_t unlabelled = 0;
  for (std::size_t row = 0; row < catalogue.rows(); ++row) {
    for (std::size_t i = 0; i < kinds.size(); ++i)
      copy_cell(catalogue, row, i, kinds[i], builder.out);
    for (std::size_t i = 0; i < added.size(); ++i) {
      if (matches[row]) {
        copy_cell(labels, matches[row]->row, added[i], added_kinds[i], builder.out);
      } else {
        builder.out.add("");
      }
    }
    builder.out.end_row();
    unlabelled += !matches[row];
  }
  return {builder.finish(catalogue.name()), unlabelled};
}

}  // namespace neuma::corpus
