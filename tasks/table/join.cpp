#include <neuma/base/error.h>
#include <neuma/tasks/table/join.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace neuma::table {
namespace {

/// Columns of the samples, and the same of the other table.
struct Key {
  Rows ours, theirs;
};

bool is_index(const std::string& name) { return name.empty() || lower(name) == "unnamed: 0"; }

std::string plain_path(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  while (path.starts_with("./")) path.erase(0, 2);
  return path;
}

/// Empty if any part is a gap.
std::string key_of(const Sheet& sheet, std::size_t row, const Rows& columns) {
  std::string key;
  for (const std::size_t column : columns) {
    const std::string part = key_text(sheet, row, column);
    if (part.empty()) return "";
    key += key.empty() ? part : ", " + part;
  }
  return key;
}

bool agree_row_by_row(const Sheet& samples, const Sheet& other, const Key& key) {
  if (samples.rows() != other.rows()) return false;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    for (std::size_t i = 0; i < key.ours.size(); ++i) {
      if (key_text(samples, row, key.ours[i]) != key_text(other, row, key.theirs[i])) return false;
    }
  }
  return true;
}

std::unordered_set<std::string> keys_in(const Sheet& sheet, std::size_t column) {
  std::unordered_set<std::string> keys;
  for (std::size_t row = 0; row < sheet.rows(); ++row) keys.insert(key_text(sheet, row, column));
  return keys;
}

/// The samples' column that has these keys under another name, as `track_id` for `id`.
std::optional<std::size_t> same_key(const Sheet& samples, const Sheet& other, std::size_t theirs) {
  const std::unordered_set<std::string> keys = keys_in(other, theirs);
  for (std::size_t column = 0; samples.has_header() && column < samples.columns().size();
       ++column) {
    const std::string& name = samples.columns()[column];
    if (is_index(name) || (!is_key_name(name) && column > 0 && samples.try_number(0, column)))
      continue;
    const std::unordered_set<std::string> own = keys_in(samples, column);
    const std::size_t shared =
        std::ranges::count_if(own, [&](const std::string& key) { return keys.contains(key); });
    if (2 * shared > std::min(own.size(), keys.size()) &&
        (is_key_name(name) || 2 * own.size() > samples.rows() || !samples.try_number(0, column)))
      return column;
  }
  return std::nullopt;
}

/// The columns that both have, those that are named like keys first.
Key shared_columns(const Sheet& samples, const Sheet& other, const Rows& spare) {
  Key shared, index;
  for (const std::size_t theirs : spare) {
    const std::string& name = other.columns()[theirs];
    const std::optional<std::size_t> ours =
        samples.has_header() ? samples.find(name) : std::nullopt;
    if (!ours) continue;
    Key& key = is_index(name) ? index : shared;
    const std::size_t at = is_key_name(name) ? 0 : key.ours.size();
    key.ours.insert(key.ours.begin() + at, *ours);
    key.theirs.insert(key.theirs.begin() + at, theirs);
  }
  if (!shared.ours.empty()) return shared;
  for (const std::size_t theirs : spare) {
    const std::string& name = other.columns()[theirs];
    if (is_index(name) || (!is_key_name(name) && theirs != spare[0])) continue;
    if (const auto ours = same_key(samples, other, theirs)) return {{*ours}, {theirs}};
  }
  return index;
}

Join by_key(const Sheet& samples, const Sheet& other, const Key& key, const Rows& values,
            bool by_path, train::Monitor& monitor) {
  std::vector<std::string> names;
  for (const std::size_t column : key.theirs)
    names.push_back(is_index(other.columns()[column]) ? "index" : other.columns()[column]);
  const std::string name = join(names, ", ");
  const auto key_at = [&](const Sheet& sheet, std::size_t row, const Rows& columns) {
    return by_path ? plain_path(sheet.text(row, columns[0])) : key_of(sheet, row, columns);
  };
  std::unordered_map<std::string, std::size_t> rows;
  std::size_t repeated = 0;
  for (std::size_t row = 0; row < other.rows(); ++row) {
    const std::string text = key_at(other, row, key.theirs);
    const std::size_t first = text.empty() ? row : rows.try_emplace(text, row).first->second;
    repeated += first != row;
    for (const std::size_t column : values) {
      if (first == row || key_text(other, row, column) == key_text(other, first, column)) continue;
      fail(other.place(row, column), ": an earlier row gives this ", name, ", ", printable(text),
           ", another value");
    }
  }
  Join result{.key = key.ours};
  std::vector<bool> used(other.rows());
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    std::string text = key_at(samples, row, key.ours);
    while (by_path && !rows.contains(text) && text.find('/') != std::string::npos)
      text.erase(0, text.find('/') + 1);
    const auto found = rows.find(text);
    result.rows.push_back(found != rows.end() ? found->second : no_row);
    if (found != rows.end()) used[found->second] = true;
  }
  const std::size_t matched = std::ranges::count(used, true),
                    missing = std::ranges::count(result.rows, no_row);
  const std::size_t spare = other.rows() - repeated - matched;
  if (matched == 0) fail(other.path(), ": none of its values of ", name, " is in ", samples.path());
  if (!by_path || missing + repeated > 0) {
    monitor.note(cat(other.path(), ": joined on ", name,
                     missing > 0
                         ? cat("; left out ", counted(missing, "row"), " of the data that it lacks")
                         : "",
                     spare > 0 ? cat("; the data lacks ", spare, " of its rows") : "",
                     repeated > 0 ? cat("; it repeats ", counted(repeated, "row")) : ""));
  }
  return result;
}

/// Labels that were sorted or shuffled, as their own key shows, are no longer in the samples'
/// order.
void check_order(const Sheet& samples, const Sheet& other, const Rows& spare) {
  for (const std::size_t column : spare) {
    if (!is_key_name(other.columns()[column])) continue;
    const bool has_own =
        samples.has_header() && std::ranges::any_of(samples.columns(), [](const std::string& name) {
          return is_key_name(name) && !is_index(name);
        });
    bool fits = !has_own || is_index(other.columns()[column]);
    for (std::size_t row = 1; fits && row < other.rows(); ++row)
      fits = !(other.try_number(row, column).value_or(NAN) <
               other.try_number(row - 1, column).value_or(NAN));
    if (fits) continue;
    fail(other.place(0, column), ": ", samples.path(),
         " has no such key, and the rows may be in "
         "another order; give both tables this column, or take it out to pair the rows by order");
  }
  if (other.rows() != samples.rows()) {
    fail(other.path(), ": expected a row for each of the ", samples.rows(), " in ", samples.path(),
         ", or a key column in both, found ", other.rows());
  }
}

}  // namespace

bool is_key_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return name.empty() || name == "#";
  return has_word(words.back(), "id idx uuid guid uri url isrc nr no") ||
         (words.size() == 1 && has_word(name, "index row rowid rownames unnamed")) ||
         (words.size() == 2 && (words[0] == "row" || words[0] == "id"));
}

std::string key_text(const Sheet& sheet, std::size_t row, std::size_t column) {
  const std::optional<double> number = sheet.try_number(row, column);
  if (number && *number == std::floor(*number) && std::abs(*number) < 1e15)
    return cat(static_cast<std::int64_t>(*number));
  const std::string text = sheet.text(row, column);
  return is_missing(text) ? "" : text;
}

Join join_tables(const Sheet& samples, const Sheet& other, const Rows& values,
                 train::Monitor& monitor) {
  Rows spare;
  for (std::size_t column = 0; other.has_header() && column < other.columns().size(); ++column) {
    if (std::ranges::count(values, column) == 0) spare.push_back(column);
  }
  const Key shared = shared_columns(samples, other, spare);
  if (shared.ours.empty()) {
    check_order(samples, other, spare);
    if (!spare.empty())
      monitor.note(cat(other.path(), ": it shares no key with the data, so rows pair by order"));
    return {.rows = samples.all_rows(), .by_order = true};
  }
  if (agree_row_by_row(samples, other, shared)) return {samples.all_rows()};
  if (samples.find("file") && other.find("file"))
    return by_key(samples, other, {{samples.column("file")}, {other.column("file")}}, values, true,
                  monitor);
  for (std::size_t i = 0; i < shared.ours.size(); ++i) {
    if (keys_in(other, shared.theirs[i]).size() < other.rows()) continue;
    return by_key(samples, other, {{shared.ours[i]}, {shared.theirs[i]}}, values, false, monitor);
  }
  return by_key(samples, other, shared, values, false, monitor);
}

}  // namespace neuma::table
