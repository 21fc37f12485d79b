#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/file_table.h>

#include <algorithm>
#include <map>

namespace neuma {
namespace {

std::string plain_spelling(std::string_view label) {
  std::string plain = lower(label);
  std::erase(plain, ' ');
  if (plain.ends_with('.')) plain.pop_back();
  return plain;
}

/// In UTF-8, combining accents start with this byte, and accented Latin letters with C3 to C5.
constexpr char combining = '\xCC';

/// With '?' for each accented Latin letter, however it is stored.
std::string without_accents(std::string_view label) {
  std::string result;
  for (std::size_t i = 0; i < label.size(); ++i) {
    const bool is_accent = label[i] == combining && !result.empty();
    const bool is_accented = label[i] == '\xC3' || label[i] == '\xC4' || label[i] == '\xC5';
    if (is_accent) result.pop_back();
    result += is_accent || is_accented ? '?' : label[i];
    i += is_accent || is_accented;
  }
  return result;
}

}  // namespace

std::optional<std::pair<std::size_t, std::size_t>> find_misspelling(
    std::span<const std::string> labels) {
  std::map<std::string, std::size_t> spellings, forms[2];
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string plain = plain_spelling(labels[i]), bare = without_accents(plain);
    const std::size_t first = spellings.emplace(plain, i).first->second;
    if (first != i) return std::pair(first, i);
    const bool is_apart = plain.find(combining) != std::string::npos;
    forms[is_apart].emplace(bare, i);
    if (forms[!is_apart].contains(bare)) return std::pair(forms[!is_apart][bare], i);
  }
  return std::nullopt;
}

FileTable::FileTable(const std::string& path, std::string_view column) : table_(Table::read(path)) {
  const std::size_t files = table_.column("file");
  column_ = table_.column(column);
  if (table_.rows() == 0) fail(path, ": the table has no rows");
  std::map<std::string, std::size_t> rows;
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    std::string name(table_.text(row, files));
    std::replace(name.begin(), name.end(), '\\', '/');
    if (name.starts_with("./")) name.erase(0, 2);
    const std::size_t first = rows.emplace(name, row).first->second;
    if (table_.text(row, column_) != table_.text(first, column_)) {
      fail(table_.place(row, column_), ": row ", table_.row_number(first), " gives ", name,
           " another value");
    }
  }
  for (const auto& [name, row] : rows) {
    names_.push_back(name);
    rows_.push_back(row);
  }
}

std::optional<std::size_t> FileTable::find(std::string_view name) const {
  const auto found = std::lower_bound(names_.begin(), names_.end(), name);
  if (found == names_.end() || *found != name) return std::nullopt;
  return found - names_.begin();
}

std::vector<std::string> FileTable::folds() const {
  const auto is_number = [&](std::size_t row) {
    return table_.try_number(row, column_).has_value();
  };
  const bool numbered = std::any_of(rows_.begin(), rows_.end(), is_number);
  std::vector<std::string> all;
  for (std::size_t n = 0; n < rows_.size(); ++n) {
    all.push_back(numbered ? cat(table_.integer(rows_[n], column_)) : lower(value(n)));
  }
  return all;
}

std::vector<std::string> FileTable::values() const {
  std::vector<std::string> all(names_.size());
  for (std::size_t n = 0; n < all.size(); ++n) all[n] = value(n);
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

train::FileList files_of_label_table(const std::string& path, const std::string& folder,
                                     std::span<const std::string> classes) {
  if (!is_folder(folder)) fail(folder, ": not a folder");
  const FileTable table(path, "label");
  train::FileList list{.labels = table.values()};
  if (const auto twins = find_misspelling(list.labels); twins && classes.empty()) {
    fail(path, ": the labels '", list.labels[twins->first], "' and '", list.labels[twins->second],
         "' differ only in case, spaces, a full stop or how an accent is stored; spell them alike, "
         "or list all labels with --classes");
  }
  list.labels = at_place(path, [&] { return train::pick_labels(list.labels, classes); });
  for (std::size_t n = 0; n < table.names().size(); ++n) {
    const auto label = std::find(list.labels.begin(), list.labels.end(), table.value(n));
    const std::string& name = table.names()[n];
    if (label != list.labels.end())
      list.files.push_back({name.starts_with('/') ? name : join_path(folder, name), name,
                            static_cast<int>(label - list.labels.begin())});
  }
  return list;
}

}  // namespace neuma
