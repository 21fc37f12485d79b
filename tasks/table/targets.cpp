#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/source_column.h>
#include <neuma/tasks/table/targets.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace neuma::table {
namespace {

/// The place of the 1, if the row is zero elsewhere.
std::optional<std::size_t> hot_column(const Sheet& sheet, std::size_t row) {
  std::optional<std::size_t> hot;
  for (std::size_t column = 0; column < sheet.columns().size(); ++column) {
    const double value = sheet.try_number(row, column).value_or(NAN);
    if (value == 0) continue;
    if (value != 1 || hot) return std::nullopt;
    hot = column;
  }
  return hot;
}

}  // namespace

bool label_before(const std::string& a, const std::string& b) {
  const double first = parse_number(a).value_or(INFINITY),
               second = parse_number(b).value_or(INFINITY);
  return first != second ? first < second : a < b;
}

Targets::Targets(const Sheet& samples, const std::string& labels, std::vector<std::string> names,
                 std::span<const std::string> classes, train::Monitor& monitor)
    : samples_(samples) {
  if (!names.empty() && file_ending(names[0]) == ".npy") {
    fail("`target` names a column; for an array of targets, give `labels` ", names[0]);
  }
  if (!labels.empty()) other_.emplace(labels);
  if (other_ && (other_->is_array() || (!other_->has_header() && other_->columns().size() == 1)))
    names = other_->columns();
  if (sheet().steps() > 1 || (names.empty() && sheet().is_array())) {
    fail(sheet().path(), ": give the targets as `labels=Y.npy`, with one row for each sample",
         sheet().steps() > 1 ? "" : ", or name their column by its number with `target`");
  }
  if (names.empty() && !sheet().has_header()) {
    fail(sheet().path(), ": the first row is data, so the columns are 0 to ",
         sheet().columns().size() - 1, "; name the one to predict with `target`");
  }
  if (names.empty() && !sheet().find("label")) {
    fail(sheet().path(), ": there is no column 'label'; name the one to predict with `target`");
  }
  if (names.empty()) names = {"label"};
  for (const std::string& name : names) columns_.push_back(sheet().column(name));
  if (other_ && !other_->has_header() && other_->columns().size() > columns_.size())
    fail(labels, ": the first row is data; name the columns, so that the key can be found");

  join_ = other_ ? join_tables(samples, *other_, columns_, monitor) : Join{samples.all_rows()};
  keep_labelled(classes, monitor);
  one_hot_ = other_ && other_->is_array() && columns_.size() > 1 &&
             std::ranges::all_of(
                 rows_, [&](std::size_t row) { return hot_column(*other_, row).has_value(); });
  all_whole_ = std::ranges::all_of(rows_, [&](std::size_t row) {
    const std::optional<double> value = sheet().try_number(join_.rows[row], columns_[0]);
    return value && *value == std::floor(*value) && std::abs(*value) < 1e15;
  });
}

void Targets::group(train::Dataset& data, const Rows& rows, bool to_split,
                    train::Monitor& monitor) const {
  if (!other_) return;
  std::vector<std::string> names = other_->columns();
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (samples_.find(names[column]) || std::ranges::count(columns_, column) > 0)
      names[column] = "";
  }
  const auto cell = [&](std::size_t source, std::size_t column) {
    return other_->text(join_.rows[rows[source]], column);
  };
  group_by_source_column(data, names, cell, to_split, monitor);
}

void Targets::keep_labelled(std::span<const std::string> classes, train::Monitor& monitor) {
  std::optional<bool> has_plus;  // Beside "+", "-" is a class.
  const auto is_gap = [&](std::size_t at, std::size_t column) {
    const std::string text = sheet().text(at, column);
    if (!is_missing(text) || std::ranges::count(classes, text) > 0) return false;
    if (text == "-" && !has_plus) {
      has_plus = std::ranges::any_of(
          sheet().all_rows(), [&](std::size_t row) { return sheet().text(row, column) == "+"; });
    }
    return text != "-" || !*has_plus;
  };
  std::size_t unlabelled = 0;
  rows_.reserve(samples_.rows());
  for (std::size_t row = 0; row < samples_.rows(); ++row) {
    const std::size_t at = join_.rows[row];
    if (at == no_row) continue;
    const auto lacks = [&](std::size_t column) {
      return !sheet().try_number(at, column) && is_gap(at, column);
    };
    if (std::ranges::any_of(columns_, lacks)) {
      ++unlabelled;
    } else {
      rows_.push_back(row);
    }
  }
  if (rows_.empty())
    fail(sheet().path(), ": no row has a value for ", printable(join(names(), ", ")));
  if (unlabelled > 0)
    monitor.note(
        cat("left out ", counted(unlabelled, "row"), " without a value for ", join(names(), ", ")));
}

Rows Targets::in_sheet(Rows rows) const {
  for (std::size_t& row : rows) row = join_.rows[row];
  return rows;
}

std::vector<std::string> Targets::names() const {
  std::vector<std::string> result;
  for (const std::size_t column : columns_) {
    const std::string& name = sheet().columns()[column];
    result.push_back(!other_ || other_->has_header() ? name
                     : columns_.size() == 1          ? "y"
                                                     : 'y' + name);
  }
  return result;
}

bool Targets::holds(std::size_t column) const {
  if (other_ && (!other_->has_header() || samples_.is_array())) return false;
  return std::any_of(columns_.begin(), columns_.end(), [&](std::size_t target) {
    return other_ ? samples_.find(other_->columns()[target]) == column : target == column;
  });
}

bool Targets::look_like_classes(std::size_t outputs) const {
  constexpr std::size_t most_numbered_classes = 20;
  if (columns_.size() > 1) return one_hot_;
  const std::string name = lower(names()[0]);
  const bool is_named_so = name == "label" || name == "class";
  if (all_whole_ && outputs > 1) return true;
  if (all_whole_ && outputs == 0 && is_named_so) return true;

  // Past this many, the exact count of labels decides nothing.
  constexpr std::size_t many = 5000;
  const std::vector<std::string>& distinct = index_labels(many);
  const bool repeats = 2 * distinct.size() <= rows_.size() && distinct.size() <= many;
  const bool are_few = distinct.size() <= most_numbered_classes && repeats;
  // Nobody writes a quantity as 007, or as both 1.1 and 1.10.
  std::set<double> values;
  bool are_codes = false;
  for (const std::string& text : distinct) {
    const std::optional<double> value = parse_number(text);
    are_codes |=
        value && ((text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') ||
                  (is_named_so && !values.insert(*value).second));
  }
  if (are_codes && repeats && outputs != 1 && (are_few || is_named_so)) return true;
  if (all_whole_) return outputs == 1 ? distinct.size() == 2 : are_few;

  const auto is_word = [&](std::size_t row) {
    return !sheet().try_number(join_.rows[row], columns_[0]);
  };
  const std::size_t words = std::ranges::count_if(rows_, is_word);
  if (words == 0 || (!are_few && columns()[0].kind == Column::Kind::duration)) return false;
  // Words that hardly repeat are not classes, but numbers with a unit, say.
  if (2 * words >= rows_.size() && (repeats || distinct.size() <= most_numbered_classes))
    return true;
  try {
    sheet().refuse_number(join_.rows[*std::ranges::find_if(rows_, is_word)], columns_[0]);
  } catch (const Error& error) {
    fail(error.what(), are_few ? "; if this column holds classes, give `task=classify`" : "");
  }
}

std::string Targets::label(std::size_t row) const {
  if (one_hot_) return cat(*hot_column(*other_, row));
  if (columns_.size() > 1) fail("classes need one target column, or a one-hot array");
  const std::string text = sheet().text(join_.rows[row], columns_[0]);
  if (all_whole_ && text.find_first_of(".,eE") != std::string::npos)
    return key_text(sheet(), join_.rows[row], columns_[0]);
  const std::string word = text.size() == 4 || text.size() == 5 ? lower(text) : "";
  return word == "true" || word == "false" ? word : text;
}

const std::vector<std::string>& Targets::index_labels(std::size_t most) const {
  if (!label_numbers_.empty()) return labels_;
  std::unordered_map<std::string, std::uint32_t> known;
  std::vector<std::uint32_t> numbers(samples_.rows());
  labels_.clear();
  for (const std::size_t row : rows_) {
    const auto [entry, is_new] = known.try_emplace(label(row), known.size());
    if (is_new) labels_.push_back(entry->first);
    if (labels_.size() > most) return labels_;
    numbers[row] = entry->second;
  }
  label_numbers_ = std::move(numbers);
  return labels_;
}

void Targets::refuse_misspellings() const {
  const std::vector<std::string>& all = labels();
  const auto twins = find_misspelling(all);
  if (!twins) return;
  const auto first_place = [&](const std::string& wanted) {
    return *std::find_if(rows_.begin(), rows_.end(),
                         [&](std::size_t row) { return label(row) == wanted; });
  };
  const std::size_t a = first_place(all[twins->first]), b = first_place(all[twins->second]);
  fail(sheet().place(join_.rows[std::max(a, b)], columns_[0]), ": '",
       printable(label(std::max(a, b))), "' differs from an earlier '",
       printable(label(std::min(a, b))),
       "' only in case, spaces or a full stop; spell them alike, or keep "
       "both with `task=classify`");
}

std::vector<Column> Targets::columns() const {
  const Rows rows = in_sheet(rows_);
  const std::vector<std::string> all = names();
  std::vector<Column> result;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column found = survey(sheet(), rows, columns_[i]);
    const bool is_quantity =
        found.kind == Column::Kind::flag || found.kind == Column::Kind::duration;
    result.push_back({.name = all[i],
                      .kind = is_quantity ? found.kind : Column::Kind::number,
                      .origin = found.kind == Column::Kind::number ? found.origin : 0,
                      .parts = found.parts});
  }
  return result;
}

std::vector<float> Targets::values(Rows rows, const std::vector<Column>& columns,
                                   Problems& problems) const {
  if (columns.size() != columns_.size())
    fail(sheet().path(), ": expected ", counted(columns.size(), "target"), ", found ",
         columns_.size());
  rows = in_sheet(std::move(rows));
  std::vector<float> all = read_cells(sheet(), rows, columns, columns_, problems);
  const std::size_t gap =
      std::ranges::find_if(all, [](float x) { return std::isnan(x); }) - all.begin();
  if (gap < all.size())
    sheet().refuse_number(rows[gap / columns.size()], columns_[gap % columns.size()]);
  return all;
}

}  // namespace neuma::table
