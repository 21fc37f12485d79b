#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/label_table.h>
#include <neuma/tasks/targets.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace neuma {
namespace {

using train::Task;
using Names = std::vector<std::string>;

/// In the feature settings: the columns that a table to test on must have, unless that is `label`.
constexpr std::string_view columns_key = "target_columns";
constexpr std::size_t most_tags = 1000;

/// 0 or 1, as spreadsheets spell them.
std::optional<float> as_switch(std::string_view cell) {
  const std::string word = lower(cell);
  if (word == "1" || word == "1.0" || word == "true" || word == "yes" || word == "x") return 1;
  if (word == "0" || word == "0.0" || word == "false" || word == "no" || word.empty()) return 0;
  return std::nullopt;
}

bool has_switches(const Table& table, std::size_t column) {
  bool any = false;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::optional<float> value = as_switch(table.cell(row, column));
    if (!value) return false;
    any = any || *value == 1;
  }
  return any;
}

/// The columns to learn where the user names none.
Names usual_columns(const Table& table) {
  for (const char* name : {"label", "tags", "labels"}) {
    if (table.find(name)) return {name};
  }
  Names others, switches;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    const std::string& name = table.columns()[column];
    if (name.empty() || column == table.find("file") || column == table.find("fold")) continue;
    others.push_back(name);
    if (has_switches(table, column)) switches.push_back(name);
  }
  if (switches.size() > 1) return switches;
  if (others.size() != 1) {
    fail(table.name(), ": no column is called label or tags; name the one to learn with `target`",
         others.empty() ? "" : ": " + join(others, ", "));
  }
  return others;
}

/// A row that gives a file another value than its first row does.
std::optional<std::size_t> find_second_value(const FileTable& files, std::size_t column) {
  const Table& table = files.table();
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, column) != table.cell(files.row(files.name_in(row)), column)) return row;
  }
  return std::nullopt;
}

/// `a;b` and `['a', 'b']` have two tags, `none` and `[]` have none.
Names tags_in(std::string cell, std::string_view separators) {
  const bool is_bracketed = cell.starts_with('[') && cell.ends_with(']');
  if (is_bracketed) cell = cell.substr(1, cell.size() - 2);
  std::ranges::replace_if(
      cell, [&](char c) { return separators.find(c) != std::string::npos; }, ';');
  Names tags;
  for (const std::string& part : split(cell, ';')) {
    std::string_view tag = trim(part);
    const bool is_quoted =
        tag.size() > 1 && tag[0] == tag.back() && (tag[0] == '\'' || tag[0] == '"');
    if (is_bracketed && is_quoted) tag = tag.substr(1, tag.size() - 2);
    if (!tag.empty() && lower(tag) != "none") tags.emplace_back(tag);
  }
  return tags;
}

}  // namespace

std::optional<FileTargets> FileTargets::asked_for(const DataRequest& request, const Run& run) {
  const Settings& settings = run.settings;
  if (const std::string path = settings.text("labels"); !path.empty())
    return FileTargets(path, request, run);
  if (request.model != nullptr && train::task_of(request.model->info["features"]) != Task::classes)
    fail("this model gives tags or numbers; give the true ones with `labels=TABLE`");
  if (settings.is_given("target") ||
      (settings.is_given("task") && settings.text("task") != "classify" &&
       settings.text("task") != "auto"))
    fail("tags and numbers come from a table; give it with `labels=TABLE`");
  return std::nullopt;
}

FileTargets::FileTargets(const std::string& path, const DataRequest& request, const Run& run)
    : table_(path, "file"), columns_{"label"} {
  if (!is_folder(request.path)) fail(request.path, ": not a folder");
  const bool takes_any_task = run.settings.find("task") != nullptr;
  if (request.model != nullptr) {
    const Json& features = request.model->info["features"];
    task_ = train::task_of(features);
    if (const Json* columns = takes_any_task ? features.find(columns_key) : nullptr)
      columns_ = columns->strings();
    if (task_ != Task::classes) names_ = features["targets"].strings();
  } else if (takes_any_task) {
    columns_ = run.settings.list("target");
    if (columns_.empty()) columns_ = usual_columns(table_.table());
    choose_task(request, run.settings.text("task"));
  }

  if (task_ == Task::classes) {
    table_ = FileTable(path, columns_.at(0), FileTable::Gaps::allowed);
    if (!takes_any_task && request.classes.empty() && request.model == nullptr)
      require_classes(table_);
    return;
  }
  values_.resize(table_.names().size());
  const bool has_lists = task_ == Task::tags && columns_.size() == 1 && names_ != columns_ &&
                         !has_switches(table_.table(), table_.table().column(columns_[0]));
  if (!has_lists && !request.classes.empty())
    fail("`classes` picks labels or listed tags; pick columns with `target`");
  has_lists ? read_tag_lists(request, *run.monitor) : read_columns();
}

void FileTargets::choose_task(const DataRequest& request, std::string_view asked) {
  const Table& table = table_.table();
  if (asked == "classify" && columns_.size() > 1)
    fail("a file has one class, and `target` names ", columns_.size(), " columns");
  if (asked != "auto") {
    task_ = asked == "tags" ? Task::tags : asked == "regress" ? Task::numbers : Task::classes;
  } else if (columns_.size() > 1) {
    const auto is_tag = [&](const std::string& name) {
      return has_switches(table, table.column(name));
    };
    task_ = std::ranges::all_of(columns_, is_tag) ? Task::tags : Task::numbers;
  } else if (const std::size_t column = table.column(columns_[0]); column == table.find("tags")) {
    task_ = Task::tags;
  } else if (const std::optional<std::size_t> row = find_second_value(table_, column)) {
    const std::size_t n = table_.name_in(*row);
    fail(table.place(*row, column), ": row ", table.row_number(table_.row(n)), " gives ",
         table_.names()[n], " another value. Keep one, or give `task=tags` to learn both as tags");
  } else if (request.classes.empty()) {
    task_ = guess_task(FileTable(table_.path(), columns_[0], FileTable::Gaps::allowed));
  }
}

void FileTargets::read_columns() {
  const Table& table = table_.table();
  names_ = columns_;
  std::vector<bool> has_gap(values_.size());
  for (const std::string& name : columns_) {
    const std::size_t column = table.column(name);
    if (const std::optional<std::size_t> row = find_second_value(table_, column))
      fail(table.place(*row, column), ": an earlier row gives this file another value");
    for (std::size_t n = 0; n < values_.size(); ++n) {
      const std::size_t row = table_.row(n);
      const std::string_view cell = table.cell(row, column);
      const std::optional<float> tag = task_ == Task::tags ? as_switch(cell) : std::nullopt;
      if (!tag && is_missing(cell)) {
        has_gap[n] = true;
        continue;
      }
      if (task_ == Task::tags && !tag)
        fail(table.place(row, column), ": expected 0 or 1, found '", cell, "'");
      values_[n].push_back(tag ? *tag : static_cast<float>(table.number(row, column)));
      if (std::abs(values_[n].back()) > 1e15F)
        fail(table.place(row, column), ": expected a number within 1e15, found '", cell, "'");
    }
  }
  for (std::size_t n = 0; n < values_.size(); ++n) {
    if (has_gap[n]) values_[n].clear();
  }
}

void FileTargets::read_tag_lists(const DataRequest& request, train::Monitor& monitor) {
  const Table& table = table_.table();
  const std::size_t column = table.column(columns_[0]);
  Names cells;
  for (std::size_t row = 0; row < table.rows(); ++row)
    cells.push_back(visible(table.cell(row, column)));
  std::string_view separators = tag_separators(cells);
  if (separators.empty()) separators = ",";

  std::vector<std::optional<Names>> lists(values_.size());
  std::set<std::string> all;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (is_missing(cells[row])) continue;
    std::optional<Names>& list = lists[table_.name_in(row)];
    if (!list) list.emplace();
    const bool is_known = std::ranges::count(names_, cells[row]) > 0;
    for (const std::string& tag : tags_in(cells[row], is_known ? "" : separators))
      list->push_back(*all.insert(tag).first);
  }

  Names found(all.begin(), all.end());
  if (request.model == nullptr) {
    if (request.classes.empty()) refuse_misspellings(table_, found);
    names_ = at_place(table.name(), [&] { return train::pick_labels(found, request.classes); });
    if (names_.empty()) fail(table.name(), ": none of its files has a tag");
    if (names_.size() > most_tags)
      fail(table.name(), ": it has ", names_.size(), " tags; pick up to ", most_tags,
           " with `classes`");
  } else {
    const auto is_known = [&](auto& tag) { return train::find_label(names_, tag) < names_.size(); };
    if (std::erase_if(found, is_known) == 0 && !found.empty())
      fail(table.name(), ": it has the tags ", join(found, ", "), ", but the model knows ",
           join(names_, ", "));
    if (!found.empty())
      monitor.note(cat("left out tags that the model does not know: ", join(found, ", ")));
  }
  for (std::size_t n = 0; n < lists.size(); ++n) {
    if (!lists[n]) continue;
    values_[n].resize(names_.size());
    for (const std::string& tag : *lists[n]) {
      if (const std::size_t j = train::find_label(names_, tag); j < names_.size())
        values_[n][j] = 1;
    }
  }
}

train::FileList FileTargets::files(const DataRequest& request, train::Monitor& monitor) const {
  if (task_ == Task::classes) return files_of_label_table(table_, request, monitor);
  train::FileList list;
  for (std::size_t n = 0; n < values_.size(); ++n) {
    if (!values_[n].empty())
      list.files.push_back({table_.path(n, request.path), table_.names()[n]});
  }
  if (list.files.empty()) fail(table_.path(), ": none of its files has a value to learn");
  if (const std::size_t gaps = values_.size() - list.files.size(); gaps > 0) {
    monitor.note(cat(table_.path(), ": left out ", counted(gaps, "file"), " with a gap",
                     task_ == Task::tags ? "; for a file without tags, write none" : ""));
  }
  return list;
}

void FileTargets::group_by_folder(train::Dataset& data) const {
  if (task_ != Task::tags) return train::group_by_folder(data);
  std::vector<int> labels;
  for (const train::Sample& sample : data.samples) {
    int& label = labels.emplace_back(train::no_label);
    for (const std::string& folder : split(data.sources[sample.source].name, '/')) {
      const std::size_t tag = train::find_label(names_, folder);
      if (tag < names_.size() && sample.y[tag] > 0) label = static_cast<int>(tag);
    }
  }
  const LazyVector<train::Sample> samples = data.samples;
  data.labels = names_;
  data.set_labels(std::move(labels));
  train::group_by_folder(data);
  data.labels.clear();
  data.samples = samples;
}

void FileTargets::apply(train::Dataset& data, bool to_train) const {
  if (to_train && columns_ != Names{"label"}) data.features.set(columns_key, Json::array(columns_));
  if (task_ == Task::classes) return;
  train::record_task(data.features, task_, names_);
  std::vector<std::span<const float>> of_source;
  for (const train::Source& source : data.sources)
    of_source.push_back(data.keep(values_[*table_.find(source.name)]));
  for (train::Sample& sample : data.samples.edit()) sample.y = of_source[sample.source];

  for (std::size_t j = 0; j < names_.size() && to_train && !of_source.empty(); ++j) {
    const auto differs = [&](std::span<const float> y) { return y[j] != of_source[0][j]; };
    if (task_ == Task::numbers && std::ranges::none_of(of_source, differs))
      fail(table_.path(), ": all files have the same ", names_[j],
           ", so there is nothing to learn");
  }
}

}  // namespace neuma
