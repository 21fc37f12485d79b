#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/base/table.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/test_list.h>

#include <algorithm>
#include <map>

namespace neuma {
namespace {

constexpr std::uint64_t most_list_bytes = 256 << 20;

/// Lines may go on with a label, after a tab.
std::vector<std::string> entries_in(const std::string& path) {
  std::vector<std::string> entries;
  if (is_table_path(path)) {
    const Table table = Table::read(path);
    std::optional<std::size_t> column;
    for (const char* name : {"file", "filename", "path", "name"})
      column = column ? column : table.find(name);
    if (!column) entries.push_back(table.columns()[0]);  // It has no header.
    for (std::size_t row = 0; row < table.rows(); ++row)
      entries.emplace_back(table.cell(row, column.value_or(0)));
  } else {
    std::string text(without_bom(read_file(path, most_list_bytes)));
    if (text.find('\0') != std::string::npos) fail(path, ": not a list of files in UTF-8");
    std::ranges::replace(text, '\r', '\n');
    for (const std::string& line : split(text, '\n')) {
      std::string_view name = trim(std::string_view(line).substr(0, line.find('\t')));
      if (name.size() > 1 && name.front() == '"' && name.back() == '"')
        name = name.substr(1, name.size() - 2);
      if (!name.starts_with("# ") && lower(name) != "file") entries.emplace_back(name);
    }
  }
  std::erase(entries, "");
  for (std::string& entry : entries) {
    entry = composed(entry);
    std::ranges::replace(entry, '\\', '/');
    if (entry.starts_with("./")) entry.erase(0, 2);
  }
  if (entries.empty()) fail(path, ": the list names no file");
  return entries;
}

/// Digits after a dot are part of the name, as in blues.00012.
std::string_view without_format(std::string_view name) {
  const std::string ending = file_ending(name);
  const bool is_format = ending.size() > 1 && ending.size() <= 5 && ending[1] >= 'a';
  return name.substr(0, name.size() - (is_format ? ending.size() : 0));
}

/// How well an entry fits a name: 3 if they are equal, 2 if they are but for their formats, 1 if
/// one also has further folders in front, and else 0.
int fit_of(std::string_view entry, std::string_view name) {
  if (entry == name) return 3;
  name = without_format(name);
  int best = 0;
  for (const std::string_view own : {entry, without_format(entry)}) {
    if (own == name) return 2;
    if (own.ends_with(cat('/', name)) || name.ends_with(cat('/', own))) best = 1;
  }
  return best;
}

}  // namespace

bool TestList::is_asked_for(const Recipe& recipe, const std::string& data,
                            const Settings& settings) {
  const std::string path = settings.text("test"), ending = file_ending(path);
  if (path.empty() || is_folder(path) || !exists(path) || recipe.reads(ending)) return false;
  if (is_folder(data)) return true;
  if (ending != ".txt" || settings.is_given("test-labels")) return false;
  // A table to test on has a target beside its inputs.
  const std::vector<std::string> lines = split(read_start(path, 4096), '\n');
  return 2 * std::ranges::count_if(lines,
                                   [](const std::string& line) {
                                     return line.find_first_of("\t,;") != std::string::npos;
                                   }) <
         std::ssize(lines);
}

TestList::TestList(const Recipe& recipe, const std::string& data, const Run& run)
    : path_(run.settings.text("test")),
      data_(data),
      run_{Settings(run.settings.declared()), run.monitor},
      is_of_rows_(!is_folder(data)),
      entries_(entries_in(path_)) {
  for (const Setting& setting : run.settings.declared()) {
    if (setting.name != "test" && run.settings.is_given(setting.name))
      run_.settings.set(setting.name, as_typed(run.settings.value(setting.name)));
  }
  run_.settings.set("test-share", "0");
  if (is_of_rows_) return;
  for (train::LabelledFile& file :
       train::list_data(data, recipe.endings(), train::Monitor::silent()))
    names_.push_back(std::move(file.name));
  names_ = find_in(std::move(names_));
}

std::vector<std::string> TestList::find_in(std::vector<std::string> known) const {
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  std::multimap<std::string_view, const std::string*> by_stem;
  for (const std::string& name : known) by_stem.emplace(without_format(file_name(name)), &name);

  std::vector<std::string> found, missing;
  for (const std::string& entry : entries_) {
    // Many folders may each have a file of one name, so the usual case does not go through them.
    if (std::ranges::binary_search(known, entry)) {
      found.push_back(entry);
      continue;
    }
    const std::string *best = nullptr, *rival = nullptr;
    int best_fit = 0;
    for (const std::string_view stem : {without_format(file_name(entry)), file_name(entry)}) {
      for (auto [at, end] = by_stem.equal_range(stem); at != end; ++at) {
        const int fit = fit_of(entry, *at->second);
        if (fit == 0 || fit < best_fit || at->second == best) continue;
        rival = fit == best_fit ? best : nullptr;
        best = at->second;
        best_fit = fit;
      }
    }
    if (rival != nullptr) fail(path_, ": ", entry, " could be ", *rival, " or ", *best);
    best != nullptr ? found.push_back(*best) : missing.push_back(entry);
  }
  if (found.empty()) {
    fail(path_, ": none of its names is in ", data_, ": it has ", missing[0], ", and the data has ",
         known[0]);
  }
  if (!missing.empty()) {
    run_.monitor->note(cat(path_, ": ", data_, " lacks ", missing.size(), " of its ",
                           counted(entries_.size(), "name"), ", such as ", missing[0]));
  }
  std::ranges::sort(found);
  return found;
}

train::Folds TestList::folds(const train::Dataset& data) const {
  std::vector<std::string> rows;
  for (std::size_t n = 0; n < data.sources.size() && is_of_rows_; ++n)
    rows.push_back(data.sources[n].name);
  const std::vector<std::string> listed = is_of_rows_ ? find_in(std::move(rows)) : names_;
  train::Folds folds;
  for (const train::Source& source : data.sources)
    folds.push_back(std::ranges::binary_search(listed, source.name) ? 0 : train::always_trained);
  if (std::ranges::count(folds, 0) == 0) fail(path_, ": none of its files could be used");
  return folds;
}

std::vector<train::Dataset::Blank> TestList::blanks(const train::Dataset& data) const {
  std::vector<train::Dataset::Blank> listed = data.without_evidence;
  std::erase_if(listed, [&](const train::Dataset::Blank& blank) {
    return !std::ranges::binary_search(names_, blank.name);
  });
  return listed;
}

}  // namespace neuma
