#include <neuma/base/accents.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/labels.h>

#include <algorithm>

namespace neuma::corpus {
namespace {

std::string plain_path(std::string_view path) {
  std::string plain = composed(path);
  std::replace(plain.begin(), plain.end(), '\\', '/');
  while (plain.starts_with("./")) plain.erase(0, 2);
  return plain;
}

/// The rows of a table of labels, by path.
class LabelIndex {
 public:
  explicit LabelIndex(const Table& labels) {
    const std::size_t file = labels.column("file");
    for (std::size_t row = 0; row < labels.rows(); ++row) {
      paths_.push_back(plain_path(labels.text(row, file)));
      hashes_.push_back(static_cast<std::int64_t>(hash(paths_.back())));
    }
    order_ = midi::rising_order(hashes_);
    for (std::size_t row = 0; row < labels.rows(); ++row) {
      const std::size_t first = find(paths_[row]).value_or(row);
      for (std::size_t column = 0; column < labels.columns().size(); ++column) {
        if (column == file || labels.cell(row, column) == labels.cell(first, column)) continue;
        fail(labels.place(row, column), ": differs from row ", labels.row_number(first),
             ", which has the same file");
      }
    }
  }

  struct Match {
    std::size_t row, depth;  // The depth is the number of folders that the label's path lacks.
  };

  /// The row that has the longest ending of `path`.
  std::optional<Match> match(std::string_view path) const {
    for (std::size_t depth = 0;; ++depth, path.remove_prefix(path.find('/') + 1)) {
      if (const std::optional<std::size_t> row = find(path)) return Match{*row, depth};
      if (path.find('/') == std::string_view::npos) return std::nullopt;
    }
  }

 private:
  std::optional<std::size_t> find(std::string_view path) const {
    const auto wanted = static_cast<std::int64_t>(hash(path));
    auto row = std::partition_point(order_.begin(), order_.end(),
                                    [&](auto i) { return hashes_[i] < wanted; });
    for (; row != order_.end() && hashes_[*row] == wanted; ++row) {
      if (paths_[*row] == path) return *row;
    }
    return std::nullopt;
  }

  std::vector<std::string> paths_;
  std::vector<std::int64_t> hashes_;
  std::vector<std::uint32_t> order_;
};

/// For each file of the catalogue, its row of `labels`.
std::vector<std::optional<LabelIndex::Match>> match_files(const Table& catalogue,
                                                          const Table& labels) {
  const LabelIndex index(labels);
  const std::size_t file = catalogue.column("file");
  const std::string here = absolute_path(".");
  std::vector<std::optional<LabelIndex::Match>> matches;
  std::vector<std::size_t> least_depth(labels.rows(), SIZE_MAX);
  for (std::size_t row = 0; row < catalogue.rows(); ++row) {
    const std::string path = plain_path(catalogue.cell(row, file));
    const auto& match =
        matches.emplace_back(index.match(path.starts_with('/') ? path : join_path(here, path)));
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
