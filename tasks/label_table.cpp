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

/// As it looks: one plain space between words, and nothing of zero width.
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

/// A label that is a list of tags. Names have no semicolon, but may have a comma or a slash
/// ("R&B/Soul"): those make a list only if each part also occurs in another label.
std::optional<std::string> find_tags(const FilesByLabel& labels) {
  const auto parts_of = [](std::string label) {
    std::replace_if(
        label.begin(), label.end(), [](char c) { return c == '/' || c == '+'; }, ',');
    std::set<std::string> parts;
    for (const std::string& part : split(label, ',')) parts.insert(lower(trim(part)));
    parts.erase("");
    return parts;
  };
  std::map<std::string, std::size_t> uses;
  for (const auto& [label, files] : labels) {
    const bool is_bracketed = label.starts_with('[') && label.find(',') != std::string::npos;
    if (is_bracketed || label.find_first_of(";|") != std::string::npos) return label;
    for (const std::string& part : parts_of(label)) ++uses[part];
  }
  for (const auto& [label, files] : labels) {
    const std::set<std::string> parts = parts_of(label);
    const auto recurs = [&](const std::string& part) { return uses[part] > 1; };
    const auto stands_alone = [&](const std::string& part) { return labels.contains(part); };
    const bool has_comma = label.find(',') != std::string::npos;
    if (parts.size() > 1 && (std::all_of(parts.begin(), parts.end(), recurs) ||
                             (has_comma && std::any_of(parts.begin(), parts.end(), stands_alone))))
      return label;
  }
  return std::nullopt;
}

void require_classes(const FilesByLabel& labels, const FileTable& table) {
  if (are_quantities(labels, table)) {
    fail(table.path(), ": the labels are ", counted(labels.size(), "different number"),
         ", such as ", labels.begin()->first,
         ", and this recipe learns classes. To predict a number (regression), write a table with "
         "`neuma features`, and give it and these labels to `neuma train table --task regress`. If "
         "the numbers name classes, list them with `classes`");
  }
  if (const std::optional<std::string> tags = find_tags(labels)) {
    fail(table.place(labels.at(*tags)[0]), ": '", *tags,
         "' looks like several tags, and this recipe learns one label for each file. Keep one, or "
         "train a model for each tag. If it is one name, list all labels with `classes`");
  }
}

}  // namespace

train::FileList files_of_label_table(const FileTable& table, const DataRequest& request,
                                     train::Monitor& monitor) {
  if (!is_folder(request.path)) fail(request.path, ": not a folder");
  const std::string& path = table.path();
  const std::vector<std::string>& classes = request.classes;
  FilesByLabel labels;
  std::size_t unlabelled = 0;
  for (std::size_t n = 0; n < table.names().size(); ++n) {
    const std::string label = visible(table.value(n));
    if (is_missing(label) && std::count(classes.begin(), classes.end(), label) == 0) {
      ++unlabelled;
    } else {
      labels[label].push_back(n);
    }
  }
  if (labels.empty()) fail(path, ": none of its files has a label");
  if (unlabelled > 0)
    monitor.note(cat(path, ": left out ", counted(unlabelled, "file"), " without a label"));

  std::vector<std::string> names;
  for (const auto& [label, files] : labels) names.push_back(label);
  if (classes.empty() && request.model == nullptr) require_classes(labels, table);
  if (const auto twins = find_misspelling(names); twins && classes.empty()) {
    fail(path, ": the labels '", names[twins->first], "' and '", names[twins->second],
         "' differ only in case, spaces or a full stop; spell them alike, "
         "or list all labels with `classes`");
  }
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
