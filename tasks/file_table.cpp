#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/file_table.h>

#include <algorithm>
#include <map>

namespace neuma {

std::string plain_spelling(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view next = text.substr(i, 3);
    const bool is_wide = next.size() == 3 && next >= "\uFF01" && next <= "\uFF5E";
    plain += is_wide ? static_cast<char>((next[1] & 1) * 64 + (next[2] & 63) + ' ') : text[i];
    if (is_wide) i += 2;
  }
  std::erase(plain, ' ');
  if (plain.ends_with('.')) plain.pop_back();
  return lower(plain);
}

std::optional<std::pair<std::size_t, std::size_t>> find_misspelling(
    std::span<const std::string> labels) {
  std::map<std::string, std::size_t> spellings;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t first = spellings.emplace(plain_spelling(labels[i]), i).first->second;
    if (first != i) return std::pair(first, i);
  }
  return std::nullopt;
}

FileTable::FileTable(const std::string& path, std::string_view column, Gaps gaps)
    : table_(Table::read(path)), files_(table_.column("file")), column_(table_.column(column)) {
  if (table_.rows() == 0) fail(path, ": the table has no rows");
  std::map<std::string, std::size_t> rows;
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    const std::string name = name_of(row);
    const std::size_t first = rows.emplace(name, row).first->second;
    const std::string_view value =
        gaps == Gaps::allowed ? table_.cell(row, column_) : table_.text(row, column_);
    if (trim(value) != trim(table_.cell(first, column_))) {
      fail(table_.place(row, column_), ": row ", table_.row_number(first), " gives ", name,
           " another value, and a file can have only one");
    }
  }
  for (const auto& [name, row] : rows) {
    names_.push_back(name);
    rows_.push_back(row);
  }
}

std::string FileTable::name_of(std::size_t row) const {
  std::string name = composed(table_.text(row, files_));
  std::replace(name.begin(), name.end(), '\\', '/');
  if (name.starts_with("./")) name.erase(0, 2);
  return name;
}

std::optional<std::size_t> FileTable::find(std::string_view name) const {
  const auto found = std::lower_bound(names_.begin(), names_.end(), name);
  if (found == names_.end() || *found != name) return std::nullopt;
  return found - names_.begin();
}

std::string FileTable::path(std::size_t n, const std::string& folder) const {
  return as_on_disk(names_[n].starts_with('/') ? names_[n] : join_path(folder, names_[n]));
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

}  // namespace neuma
