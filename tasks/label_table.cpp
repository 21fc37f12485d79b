#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/label_table.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace neuma {
namespace {

/// For each label, the numbers of its files in the table.
using FilesByLabel = std::map<std::string, std::vector<std::size_t>>;

/// Without the cells that stand for a gap, unless they are among the `classes`.
FilesByLabel files_by_label(const FileTable& table, std::span<const std::string> classes = {}) {
  FilesByLabel labels;
  for (std::size_t n = 0; n < table.names().size(); ++n) {
    const std::string label = visible(table.value(n));
    if (!is_missing(label) || std::ranges::count(classes, label) > 0) labels[label].push_back(n);
  }
  return labels;
}

std::vector<std::string> names_in(const FilesByLabel& labels) {
  std::vector<std::string> names;
  for (const auto& [label, files] : labels) names.push_back(label);
  return names;
}

/// Class codes are whole, and have two of three marks: they are few, each has several files, and
/// they count up from 0 or 1. A number that is also a folder's name is a class too.
bool are_quantities(const FilesByLabel& labels, const FileTable& table) {
  std::set<double> numbers;
  bool whole = true, repeated = true, are_folders = true;
  for (const auto& [label, files] : labels) {
    const std::optional<double> number = table.number(files[0]);
    if (!number) continue;
    numbers.insert(*number);
    whole = whole && *number == std::floor(*number);
    repeated = repeated && files.size() > 1;
    are_folders = are_folders &&
                  cat('/', table.names()[files[0]]).find(cat('/', label, '/')) != std::string::npos;
  }
  if (2 * numbers.size() <= labels.size() || are_folders) return false;
  if (!whole) return true;
  const bool few = numbers.size() <= 12;
  const bool count_up = (*numbers.begin() == 0 || *numbers.begin() == 1) &&
                        *numbers.rbegin() < 2 * static_cast<double>(numbers.size());
  return numbers.size() > 2 && (few ? !repeated && !count_up : !repeated || !count_up);
}

bool is_bracketed_list(std::string_view cell) {
  return cell.starts_with('[') && cell.find(',') != std::string::npos;
}

std::set<std::string> parts_of(std::string cell) {
  std::ranges::replace_if(
      cell, [](char c) { return c == '/' || c == '+'; }, ',');
  std::set<std::string> parts;
  for (const std::string& part : split(cell, ',')) parts.insert(lower(trim(part)));
  parts.erase("");
  return parts;
}

}  // namespace

std::string visible(std::string_view cell) {
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\u200B", ""},  {"\u200E", ""},  {"\uFEFF", ""},  {"\u00AD", ""}, {"\u00A0", " "},
      {"\u2009", " "}, {"\u202F", " "}, {"\u3000", " "}, {"  ", " "}};
  std::string text = composed(cell);
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;)
      text.replace(at, from.size(), to);
  }
  return std::string(trim(text));
}

/// Commas and slashes make a list only if its parts also occur in other cells.
std::string_view tag_separators(std::span<const std::string> cells) {
  const std::set<std::string> distinct(cells.begin(), cells.end());
  std::map<std::string, std::size_t> uses;
  for (const std::string& cell : distinct) {
    if (cell.find_first_of(";|") != std::string::npos) return ";|";
    if (is_bracketed_list(cell)) return ",";
    for (const std::string& part : parts_of(cell)) ++uses[part];
  }
  const auto recurs = [&](const std::string& part) { return uses[part] > 1; };
  const auto stands_alone = [&](const std::string& part) { return distinct.contains(part); };
  std::string_view separators;
  for (const std::string& cell : distinct) {
    const std::set<std::string> parts = parts_of(cell);
    if (parts.size() < 2) continue;
    const bool all_recur = std::ranges::all_of(parts, recurs);
    if (cell.find(',') == std::string::npos) {
      if (all_recur) separators = "/+";
    } else if (all_recur || std::ranges::any_of(parts, stands_alone)) {
      return ",";
    }
  }
  return separators;
}

train::Task guess_task(const FileTable& table) {
  const FilesByLabel labels = files_by_label(table);
  if (are_quantities(labels, table)) return train::Task::numbers;
  return tag_separators(names_in(labels)).empty() ? train::Task::classes : train::Task::tags;
}

void require_classes(const FileTable& table) {
  const train::Task task = guess_task(table);
  if (task == train::Task::classes) return;
  const std::vector<std::string> labels = names_in(files_by_label(table));
  if (task == train::Task::numbers) {
    fail(table.path(), ": the labels are ", counted(labels.size(), "different number"),
         ", such as ", labels[0],
         ", and this recipe learns classes. To predict a number (regression), take a recipe that "
         "has `task`, or write a table with `neuma features`, and give it and these labels to "
         "`neuma train table` with `task=regress`. If the numbers name classes, list them with "
         "`classes`");
  }
  const std::string_view separators = tag_separators(labels);
  const auto list = std::ranges::find_if(labels, [&](const std::string& label) {
    return label.find_first_of(separators) != std::string::npos;
  });
  fail(table.path(), ": '", *list,
       "' looks like several tags, and this recipe learns one label for each file. Keep one, or "
       "take a recipe that has `task`. If it is one name, list all labels with `classes`");
}

void refuse_misspellings(const FileTable& table, std::span<const std::string> labels) {
  if (const auto twins = find_misspelling(labels)) {
    fail(table.path(), ": the labels '", labels[twins->first], "' and '", labels[twins->second],
         "' differ only in case, spaces or a full stop; spell them alike, "
         "or list all labels with `classes`");
  }
}

train::FileList files_of_label_table(const FileTable& table, const DataRequest& request,
                                     train::Monitor& monitor) {
  const std::string& path = table.path();
  const std::vector<std::string>& classes = request.classes;
  FilesByLabel labels = files_by_label(table, classes);
  if (labels.empty()) fail(path, ": none of its files has a label");
  std::size_t unlabelled = table.names().size();
  for (const auto& [label, files] : labels) unlabelled -= files.size();
  if (unlabelled > 0)
    monitor.note(cat(path, ": left out ", counted(unlabelled, "file"), " without a label"));

  const std::vector<std::string> names = names_in(labels);
  if (classes.empty()) refuse_misspellings(table, names);
  train::FileList list{at_place(path, [&] { return train::pick_labels(names, classes); })};
  for (std::size_t label = 0; label < list.labels.size(); ++label) {
    for (const std::size_t n : labels[list.labels[label]])
      list.files.push_back(
          {table.path(n, request.path), table.names()[n], static_cast<int>(label)});
  }
  std::sort(list.files.begin(), list.files.end(), [](auto& a, auto& b) { return a.name < b.name; });
  return list;
}

}  // namespace neuma
