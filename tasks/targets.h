// Tags or numbers for each file, from a table. See train/task.h for how a data set holds them.
#pragma once

#include <neuma/tasks/file_table.h>
#include <neuma/tasks/recipe.h>
#include <neuma/train/task.h>

namespace neuma {

/// A recipe that can learn tags and numbers has these two settings.
inline constexpr Setting task_setting =
    Setting::choice("task", "auto|classify|tags|regress",
                    "whether --labels gives a file one class, several tags, or a number");
inline constexpr Setting target_setting = Setting::text(
    "target", "COLUMN", "the column of --labels to learn; A,B for several numbers or tags");

/// What a table of `--labels` asks a model to learn.
class FileTargets {
 public:
  /// Nothing, if the run has no such table. A model in the request decides the task and the
  /// columns; else the settings and the cells do.
  static std::optional<FileTargets> asked_for(const DataRequest& request, const Run& run);
  FileTargets(const std::string& path, const DataRequest& request, const Run& run);

  train::Task task() const { return task_; }
  const FileTable& table() const { return table_; }

  /// The files in the request's folder that have targets. Only classes are their labels.
  train::FileList files(const DataRequest& request, train::Monitor& monitor) const;
  /// As `train::group_by_folder`, where a folder with the name of a tag is no group.
  void group_by_folder(train::Dataset& data) const;
  /// Gives each sample its file's tags or numbers, and the feature settings their names.
  void apply(train::Dataset& data, bool to_train) const;

 private:
  void choose_task(const DataRequest& request, std::string_view asked);
  void read_columns();
  void read_tag_lists(const DataRequest& request, train::Monitor& monitor);

  FileTable table_;
  train::Task task_ = train::Task::classes;
  std::vector<std::string> columns_, names_;
  std::vector<std::vector<float>> values_;  // For each of the table's files; empty if it has none.
};

}  // namespace neuma
