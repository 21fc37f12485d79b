#include <neuma/base/accents.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/missing_path.h>
#include <neuma/base/read_ahead.h>
#include <neuma/base/system.h>
#include <neuma/base/threads.h>
#include <neuma/train/folder.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <thread>

namespace neuma::train {
namespace {

std::string some_of(std::span<const std::string_view> endings) {
  return join(std::vector<std::string>(endings.begin(), endings.end()), " ");
}

/// Adds the files under `path`, named from `root` on, and returns the entries skipped.
std::size_t add_files(const std::string& root, const std::string& path,
                      std::span<const std::string_view> endings, int label,
                      std::vector<LabelledFile>& files, Monitor& monitor) {
  const FoundFiles found = find_files(path, endings);
  for (const std::string& error : found.errors) monitor.failed(path, error);
  const std::size_t prefix = join_path(root, "").size();
  for (const std::string& file : found.paths) {
    files.push_back({file, composed(file == root ? file_name(file) : file.substr(prefix)), label});
  }
  return found.skipped;
}

/// The .beats files beside these belong to them.
std::size_t count_annotations(std::span<const LabelledFile> files) {
  std::set<std::string> stems;
  for (const LabelledFile& file : files)
    stems.insert(file.path.substr(0, file.path.size() - file_ending(file.path).size()));
  return std::ranges::count_if(stems, [](const std::string& s) { return exists(s + ".beats"); });
}

std::string none_found(const std::string& path, std::span<const std::string_view> endings) {
  return cat(path, ": no file in this folder ends in ", some_of(endings));
}

void add_blank(Dataset& data, Dataset::Blank file, Monitor& monitor) {
  monitor.note(cat(file.path, ": too little evidence to learn from or to label"));
  data.without_evidence.push_back(std::move(file));
}

void note_skipped(std::size_t count, std::string_view reasons, Monitor& monitor) {
  if (count > 0) monitor.note(cat("skipped ", counted(count, "file"), ": ", reasons));
}

}  // namespace

std::size_t find_label(std::span<const std::string> labels, std::string_view name) {
  const auto exact = std::find(labels.begin(), labels.end(), name);
  const auto in_any_case = [plain = lower(composed(name))](const std::string& label) {
    return lower(composed(label)) == plain;
  };
  return (exact != labels.end() ? exact : std::find_if(labels.begin(), labels.end(), in_any_case)) -
         labels.begin();
}

std::vector<std::string> pick_labels(std::span<const std::string> labels,
                                     std::span<const std::string> classes) {
  std::vector<bool> wanted(labels.size(), classes.empty());
  for (const std::string& name : classes) {
    const std::size_t label = find_label(labels, name);
    if (label == labels.size())
      fail("there is no label \"", name, "\", only ", join(labels, ", "), suggestion(name, labels));
    wanted[label] = true;
  }
  std::vector<std::string> picked;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    if (wanted[label]) picked.push_back(labels[label]);
  }
  return picked;
}

std::vector<LabelledFile> list_files(std::span<const std::string> paths,
                                     std::span<const std::string_view> endings, Monitor& monitor) {
  std::vector<LabelledFile> files;
  std::size_t skipped = 0;
  for (const std::string& path : paths) {
    const std::size_t before = files.size();
    skipped += add_files(path, path, endings, no_label, files, monitor);
    if (files.size() == before) monitor.failed(path, none_found(path, endings));
  }
  note_skipped(skipped, "hidden, or with another ending", monitor);
  return files;
}

std::vector<LabelledFile> list_data(const std::string& path,
                                    std::span<const std::string_view> endings, Monitor& monitor) {
  if (!exists(path)) fail(path, ": no such file or folder", path_suggestion(path));
  std::vector<LabelledFile> files;
  std::size_t skipped = add_files(path, path, endings, no_label, files, monitor);
  if (files.empty()) fail(none_found(path, endings));
  if (skipped > 0) skipped -= std::min(skipped, count_annotations(files));
  note_skipped(skipped, "hidden, or with another ending", monitor);
  return files;
}

FileList list_label_folders(const std::string& folder, std::span<const std::string_view> endings,
                            std::span<const std::string> classes, Monitor& monitor) {
  if (!exists(folder)) fail(folder, ": no such file or folder", path_suggestion(folder));
  if (!is_folder(folder))
    fail(folder, ": expected a folder with a folder for each label in it, found a file");
  std::map<std::string, std::string> paths;  // By label.
  std::size_t skipped = 0;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (is_hidden(name) || !is_folder(path) || holds(path, folder)) {
      ++skipped;
    } else if (!paths.emplace(composed(name), path).second) {
      fail(path, ": another folder has this name with its accents stored differently; merge them");
    }
  }
  if (paths.empty()) fail(folder, ": expected a folder for each label in it, found none");
  std::vector<std::string> labels;
  for (const auto& [label, path] : paths) labels.push_back(label);

  FileList list;
  std::vector<std::string> empty;
  for (const std::string& label : at_place(folder, [&] { return pick_labels(labels, classes); })) {
    const std::size_t before = list.files.size();
    skipped += add_files(folder, paths[label], endings, static_cast<int>(list.labels.size()),
                         list.files, monitor);
    if (list.files.size() > before) {
      list.labels.push_back(label);
    } else if (classes.empty()) {
      empty.push_back(label);
    } else {
      fail(paths[label], ": this label has no files ending in ", some_of(endings));
    }
  }
  if (list.files.empty()) fail(folder, ": no file in its folders ends in ", some_of(endings));
  if (!empty.empty()) {
    monitor.note(cat("skipped ", counted(empty.size(), "folder"),
                     " with no file of the kind to read: ", join(empty, ", ")));
  }
  note_skipped(skipped, "hidden, with another ending, or outside a label's folder", monitor);
  return list;
}

void for_each_file(std::span<const LabelledFile> files, Monitor& monitor,
                   FunctionRef<void(std::size_t)> read, FunctionRef<void(std::size_t)> use,
                   std::size_t window) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<std::size_t> done = 0;
  int hints_left = 8;
  std::vector<std::string> errors(std::min(window, files.size()));
  std::vector<std::optional<MissingPath>> missing(errors.size());
  std::vector<std::string_view> paths(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) paths[i] = files[i].path;
  ReadAhead ahead(std::move(paths));
  for (std::size_t first = 0; first < files.size(); first += window) {
    const std::size_t count = std::min(window, files.size() - first);
    parallel_job(count, [&](std::size_t i) {
      try {
        ahead.visit(first + i, [&] { read(first + i); });
      } catch (const Error& error) {
        if (const auto* absent = dynamic_cast<const MissingPath*>(&error)) missing[i] = *absent;
        const std::string& path = files[first + i].path;
        errors[i] = std::string_view(error.what()).starts_with(path + ':')
                        ? error.what()
                        : cat(path, ": ", error.what());
      }
      const std::size_t so_far = ++done;
      if (std::this_thread::get_id() == caller)
        monitor.progress("reading", so_far, files.size(), "");
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (missing[i] && hints_left-- > 0) errors[i] += missing[i]->hint();
      missing[i].reset();
      errors[i].empty() ? use(first + i) : monitor.failed(files[first + i].path, errors[i]);
      errors[i].clear();
    }
  }
  monitor.progress("reading", files.size(), files.size(), "");
}

Dataset read_files(const FileList& list,
                   FunctionRef<std::vector<Clip>(const std::string& path)> read, Monitor& monitor) {
  Dataset data;
  data.labels = list.labels;
  std::vector<std::vector<Clip>> clips(list.files.size());
  std::map<std::uint64_t, std::size_t> first_copies;
  const auto use = [&](std::size_t i) {
    const LabelledFile& file = list.files[i];
    if (clips[i].empty()) return add_blank(data, {file.path, file.name, file.label}, monitor);
    const std::size_t source = data.add_source(file.path, file.name);
    std::uint64_t content = 0;
    for (Clip& clip : clips[i]) {
      if (!clip.augmented) content = hash(bytes_of(clip.x), content);
      data.samples.push_back({data.keep(std::move(clip.x)),
                              {},
                              file.label,
                              source,
                              clip.start,
                              clip.augmented,
                              clip.weight});
    }
    data.join(source, first_copies.emplace(content, source).first->second);
  };
  for_each_file(
      list.files, monitor, [&](std::size_t i) { clips[i] = read(list.files[i].path); }, use,
      SIZE_MAX / 2);
  data.unread = list.files.size() - data.sources.size() - data.without_evidence.size();
  return data;
}

void keep_samples(Dataset& data, const std::vector<bool>& is_kept, Monitor& monitor) {
  std::vector<Sample> kept;
  std::map<std::size_t, int> emptied;  // Sources, and their labels.
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Sample sample = data.samples[i];
    if (is_kept[i]) {
      kept.push_back(sample);
    } else {
      emptied.emplace(sample.source, sample.label);
    }
  }
  for (const Sample& sample : kept) emptied.erase(sample.source);
  for (const auto& [number, label] : emptied) {
    const Source source = data.sources[number];
    add_blank(data, {source.path, source.name, label}, monitor);
  }
  data.samples = std::move(kept);
}

}  // namespace neuma::train
