#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/tasks/parts.h>

#include <algorithm>

namespace neuma {
namespace {

using train::Part;

struct File : train::LabelledFile {
  Part part = Part::none;
};

Part part_named(std::string_view name) {
  const std::string word = lower(name);
  if (word == "train" || word == "training") return Part::training;
  if (word == "validation" || word == "valid" || word == "val") return Part::validation;
  return word == "test" ? Part::test : Part::none;
}

bool has_parts(const std::vector<File>& files) {
  return std::any_of(files.begin(), files.end(),
                     [](const File& f) { return f.part != Part::none; });
}

void take_parts_from_table(const Table& table, std::vector<File>& files) {
  const std::size_t split = table.column("split"), name = table.column("midi_filename");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const Part part = part_named(table.text(row, split));
    if (part == Part::none)
      fail(table.place(row, split), ": expected train, validation or test, found \"",
           table.text(row, split), '"');
    for (File& file : files) {
      if (file.name == table.cell(row, name)) file.part = part;
    }
  }
}

void find_parts(const std::string& folder, std::vector<File>& files) {
  for (File& file : files)
    file.part = part_named(std::string_view(file.name).substr(0, file.name.find('/')));
  // One folder that happens to be called "test" does not divide a collection.
  const auto count = [&](Part part) {
    return std::count_if(files.begin(), files.end(), [&](const File& f) { return f.part == part; });
  };
  if (count(Part::training) == 0 && count(Part::none) > 0) {
    for (File& file : files) file.part = Part::none;
  }
  if (!is_folder(folder) || has_parts(files)) return;
  constexpr std::string_view table_endings[] = {".csv", ".tsv"};
  for (const std::string& path : find_files(folder, table_endings).paths) {
    if (lower(file_name(path)).starts_with("maestro") && path == join_path(folder, file_name(path)))
      take_parts_from_table(Table::read(path), files);
  }
}

std::vector<File> list_folder(const std::string& folder, const Recipe& recipe,
                              const DataRequest& request, train::Monitor& monitor) {
  std::vector<File> files;
  for (const auto& file : train::list_data(folder, recipe.endings(), monitor)) {
    if (request.wants(file.name)) files.push_back({file});
  }
  find_parts(folder, files);
  if (has_parts(files)) {
    if (const auto stray = std::erase_if(files, [](const File& f) { return f.part == Part::none; }))
      monitor.note(
          cat("skipped ", counted(stray, "file"), ": in none of train, validation and test"));
    return files;
  }
  // A folder of corpora, of which some may be divided.
  for (File& file : files) {
    const std::vector<std::string> path = split(file.name, '/');
    if (path.size() > 2) file.part = part_named(path[1]);
  }
  return files;
}

std::vector<File> list_parts(const Recipe& recipe, const DataRequest& request, const Run& run) {
  std::vector<File> files;
  for (const std::string& folder :
       exists(request.path) ? std::vector{request.path} : split(request.path, ',')) {
    for (File& file : list_folder(folder, recipe, request, *run.monitor))
      files.push_back(std::move(file));
  }
  // The other data that tests the model may well be this test part.
  if (request.model == nullptr && run.settings.is_given("test"))
    std::erase_if(files, [](const File& file) { return file.part == Part::test; });
  if (request.model == nullptr || !has_parts(files)) return files;
  std::erase_if(files, [](const File& file) { return file.part != Part::test; });
  if (files.empty()) fail(request.path, ": it is divided into parts, but has no test part");
  return files;
}

}  // namespace

void refuse_labels(const Recipe& recipe, const DataRequest& request, const Run& run) {
  if (!request.classes.empty() || run.settings.is_given("labels"))
    fail("`classes` and `labels` do not apply to ", recipe.name(), ", which has no labels");
}

train::Dataset load_parts(const Recipe& recipe, const DataRequest& request, const Run& run) {
  return load_parts(recipe, request, run, [&](const std::string& path, const Json& features) {
    return recipe.read(path, features, request.model == nullptr);
  });
}

train::Dataset load_parts(const Recipe& recipe, const DataRequest& request, const Run& run,
                          ReadClips read) {
  refuse_labels(recipe, request, run);
  const bool to_train = request.model == nullptr;
  const Json used = to_train ? recipe.features(run.settings) : request.model->info["features"];
  const std::vector<File> files = list_parts(recipe, request, run);
  train::Dataset data = train::read_files(
      {.files = {files.begin(), files.end()}},
      [&](const std::string& path) { return read(path, used); }, *run.monitor);
  if (data.samples.empty()) fail(request.path, ": none of its files could be read");
  data.shape = recipe.shape(used);
  data.features = used;
  // The sources are the files that could be read, in the same order.
  auto file = files.begin();
  for (train::Source& source : data.sources.edit()) {
    while (file->path != source.path) ++file;
    source.part = file->part;
  }
  return data;
}

bool is_validation_folder(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return part_named(file_name(path)) == Part::validation;
}

train::Split split_off_validation(const train::Dataset& data) {
  train::Folds folds;
  for (const train::Source& source : data.sources)
    folds.push_back(source.part == Part::validation ? 0 : train::always_trained);
  return train::split_at(data, folds, 0);
}

}  // namespace neuma
