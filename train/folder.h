// Data sets from folders of files, read on all threads.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/train/dataset.h>
#include <neuma/train/monitor.h>

namespace neuma::train {

struct LabelledFile {
  std::string path;
  std::string name;  // Within the folder that was searched, with `composed` accents.
  int label = no_label;
};

struct FileList {
  std::vector<std::string> labels;
  std::vector<LabelledFile> files;
};

/// The label of that name, else the one that differs only in case or in how its accents are stored,
/// else `labels.size()`.
std::size_t find_label(std::span<const std::string> labels, std::string_view name);
/// Those of the labels that `classes` names; all, if it is empty. A name that fits none is an
/// error.
std::vector<std::string> pick_labels(std::span<const std::string> labels,
                                     std::span<const std::string> classes);

/// The files with these endings in each of the `paths`, which are files or folders. Skipped entries
/// are counted in one note, and a folder without any such file is a failure.
std::vector<LabelledFile> list_files(std::span<const std::string> paths,
                                     std::span<const std::string_view> endings, Monitor& monitor);

/// The same for the one path of a data set, where finding no file is an error.
std::vector<LabelledFile> list_data(const std::string& path,
                                    std::span<const std::string_view> endings, Monitor& monitor);

/// The same for a folder whose first-level folders are the labels. `classes` picks labels, in any
/// case, and no other folder is searched. Labels are in byte order. A folder without such files is
/// skipped with a note, unless `classes` names it.
FileList list_label_folders(const std::string& folder, std::span<const std::string_view> endings,
                            std::span<const std::string> classes, Monitor& monitor);

/// Calls `read(i)` for each file, on all threads, and then `use(i)` on this thread and in order.
/// Where `read` throws an `Error`, the monitor hears of it and the others go on. At most `window`
/// files have been read but not used.
void for_each_file(std::span<const LabelledFile> files, Monitor& monitor,
                   FunctionRef<void(std::size_t)> read, FunctionRef<void(std::size_t)> use,
                   std::size_t window = 256);

/// One sample of a file.
struct Clip {
  std::vector<float> x;
  double start = 0;
  bool augmented = false;
  float weight = 1;  // Its share in its source's score, beside the source's other samples.
};

/// A data set of the clips that `read` finds in each file. It has no shape yet. Files with equal
/// clips are copies, and are grouped. One without clips is noted, and listed in `without_evidence`.
Dataset read_files(const FileList& list,
                   FunctionRef<std::vector<Clip>(const std::string& path)> read, Monitor& monitor);

/// Leaves out the other samples. A file that has none left is treated as one without clips.
void keep_samples(Dataset& data, const std::vector<bool>& is_kept, Monitor& monitor);

/// Groups the sources by the folders in their names: artist/album/track and genre/artist/track both
/// by artist. Folders that stand for labels, for parts such as train/, or for whole collections are
/// no groups. The samples must have their labels.
void group_by_folder(Dataset& data);
/// Every key that `group_by_folder` could give this source.
std::vector<std::uint64_t> folder_keys(const Source& source);

}  // namespace neuma::train
