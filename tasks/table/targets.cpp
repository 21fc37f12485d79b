#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/table/targets.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace neuma::table {
namespace {

/// The place of the 1, if the row is zero elsewhere.
std::optional<std::size_t> hot_column(const Sheet& sheet, std::size_t row) {
  std::optional<std::size_t> hot;
  for (std::size_t column = 0; column < sheet.columns().size(); ++column) {
    const float value = sheet.number(row, column);
    if (value == 0) continue;
    if (value != 1 || hot) return std::nullopt;
    hot = column;
  }
  return hot;
}

}  // namespace

std::string fitting_name(std::string name, FunctionRef<bool(std::string_view)> fits) {
  name = composed(name);
  std::replace(name.begin(), name.end(), '\\', '/');
  for (std::string_view ending = name;; ending.remove_prefix(ending.find('/') + 1)) {
    if (fits(ending)) return std::string(ending);
    if (ending.find('/') == std::string_view::npos) return "";
  }
}

bool label_before(const std::string& a, const std::string& b) {
  const double first = parse_number(a).value_or(INFINITY),
               second = parse_number(b).value_or(INFINITY);
  return first != second ? first < second : a < b;
}

Targets::Targets(const Sheet& samples, const std::string& labels, std::vector<std::string> names)
    : samples_(samples), row_in_sheet_(samples.rows()) {
  if (!names.empty() && file_ending(names[0]) == ".npy") {
    fail("--target names a column; for an array of targets, give --labels ", names[0]);
  }
  if (!labels.empty()) other_.emplace(labels);
  if (other_ && other_->is_array()) names = other_->columns();
  if (sheet().steps() > 1 || (names.empty() && sheet().is_array())) {
    fail(sheet().path(), ": give the targets as --labels Y.npy, with one row for each sample",
         sheet().steps() > 1 ? "" : ", or name their column by its number with --target");
  }
  if (names.empty() && !sheet().find("label")) {
    fail(sheet().path(), ": there is no column 'label'; name the one to predict with --target");
  }
  if (names.empty()) names = {"label"};
  for (const std::string& name : names) columns_.push_back(sheet().column(name));

  if (other_ && other_->has_names() && samples.has_names()) {
    match_by_file();
    return;
  }
  if (sheet().rows() != samples.rows()) {
    fail(labels, ": expected a row for each of the ", samples.rows(), " in ", samples.path(),
         ", found ", sheet().rows());
  }
  for (std::size_t row = 0; row < samples.rows(); ++row) row_in_sheet_[row] = row;
  rows_ = row_in_sheet_;
  one_hot_ = other_ && other_->is_array() && columns_.size() > 1 &&
             std::all_of(rows_.begin(), rows_.end(),
                         [&](std::size_t row) { return hot_column(*other_, row).has_value(); });
}

void Targets::match_by_file() {
  std::map<std::string, std::size_t> rows;
  const auto is_plain = [](std::string_view name) { return !name.starts_with("./"); };
  for (std::size_t row = 0; row < other_->rows(); ++row) {
    const std::size_t first =
        rows.emplace(fitting_name(other_->name(row), is_plain), row).first->second;
    for (const std::size_t column : columns_) {
      if (other_->text(row, column) == other_->text(first, column)) continue;
      fail(other_->place(row, column), ": an earlier row gives this file another value");
    }
  }
  const auto is_listed = [&](std::string_view name) { return rows.contains(std::string(name)); };
  for (std::size_t row = 0; row < samples_.rows(); ++row) {
    const std::string name = fitting_name(samples_.name(row), is_listed);
    if (name.empty()) continue;
    row_in_sheet_[row] = rows[name];
    rows_.push_back(row);
  }
  if (rows_.empty()) fail(other_->path(), ": none of its files is in ", samples_.path());
}

std::vector<std::string> Targets::names() const {
  std::vector<std::string> result;
  for (const std::size_t column : columns_) {
    const std::string& name = sheet().columns()[column];
    result.push_back(!other_ || !other_->is_array() ? name
                     : columns_.size() == 1         ? "y"
                                                    : 'y' + name);
  }
  return result;
}

bool Targets::holds(std::size_t column) const {
  if (other_ && (other_->is_array() || samples_.is_array())) return false;
  return std::any_of(columns_.begin(), columns_.end(), [&](std::size_t target) {
    return other_ ? samples_.find(other_->columns()[target]) == column : target == column;
  });
}

bool Targets::look_like_classes(std::size_t outputs) const {
  constexpr std::size_t most_numbered_classes = 20;
  if (columns_.size() > 1) return one_hot_;
  std::size_t numbers = 0;
  std::optional<std::size_t> odd_row;
  bool whole = true;
  for (const std::size_t row : rows_) {
    const std::optional<double> value = sheet().try_number(row_in_sheet_[row], columns_[0]);
    numbers += value.has_value();
    whole &= !value || *value == std::floor(*value);
    if (!value && !odd_row) odd_row = row;
  }
  const std::size_t distinct = labels(rows_).size();
  // Words that hardly repeat are not classes, but numbers with a unit, say.
  const bool repeats = 2 * distinct <= rows_.size();
  if (odd_row && (2 * numbers > rows_.size() || (!repeats && distinct > most_numbered_classes))) {
    fail(sheet().place(row_in_sheet_[*odd_row], columns_[0]), ": expected a number, found '",
         printable(label(*odd_row)), "'; if this column holds classes, give --task classify");
  }
  if (odd_row || !whole) return odd_row.has_value();
  if (outputs > 0) return outputs > 1 || distinct == 2;
  const std::string name = lower(names()[0]);
  return name == "label" || name == "class" || (distinct <= most_numbered_classes && repeats);
}

std::string Targets::label(std::size_t row) const {
  if (one_hot_) return cat(*hot_column(*other_, row));
  if (columns_.size() > 1) fail("classes need one target column, or a one-hot array");
  const std::size_t at = row_in_sheet_[row];
  const std::optional<double> value = sheet().try_number(at, columns_[0]);
  if (value && std::abs(*value) < 1e15) return cat(*value + 0.0);
  const std::string text = sheet().text(at, columns_[0]);
  if (text.empty()) fail(sheet().place(at, columns_[0]), ": the cell is empty");
  const std::string word = lower(text);
  if (word == "nan" || word == "#n/a" || word == "n/a") {
    fail(sheet().place(at, columns_[0]), ": '", text, "' stands for a missing value");
  }
  return word == "true" || word == "false" ? word : composed(text);
}

std::vector<std::string> Targets::labels(std::span<const std::size_t> rows) const {
  std::map<std::string, std::size_t> seen;
  for (const std::size_t row : rows) seen.try_emplace(label(row), row);
  std::vector<std::string> result;
  for (const auto& entry : seen) result.push_back(entry.first);
  std::sort(result.begin(), result.end(), label_before);
  return result;
}

void Targets::refuse_misspellings() const {
  const std::vector<std::string> all = labels(rows_);
  const auto twins = find_misspelling(all);
  if (!twins) return;
  const auto first_place = [&](const std::string& wanted) {
    return *std::find_if(rows_.begin(), rows_.end(),
                         [&](std::size_t row) { return label(row) == wanted; });
  };
  const std::size_t a = first_place(all[twins->first]), b = first_place(all[twins->second]);
  fail(sheet().place(row_in_sheet_[std::max(a, b)], columns_[0]), ": '",
       printable(label(std::max(a, b))), "' differs from an earlier '",
       printable(label(std::min(a, b))),
       "' only in case, spaces or a full stop; spell them alike, or keep "
       "both with --task classify");
}

std::vector<float> Targets::values(std::vector<std::size_t> rows) const {
  for (std::size_t& row : rows) row = row_in_sheet_[row];
  return sheet().numbers(rows, columns_);
}

}  // namespace neuma::table
