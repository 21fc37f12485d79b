// Puts the jobs that listen to a recording together, for `analyze` and `inspect`.
#pragma once

#include <neuma/tasks/beats/tracker.h>
#include <neuma/tasks/corpus/analysis.h>

namespace neuma::api {

class RecordingAnalyser {
 public:
  /// The shipped `genre` stands in for a missing model. If `strict`, damage is an error.
  explicit RecordingAnalyser(corpus::Measures wanted, std::optional<nn::ModelFile> genre_model = {},
                             bool strict = false);

  /// All but the tags. The file is decoded once, in blocks. Many threads may call it at once.
  corpus::Analysis analyse(const std::string& path, beats::Grid* grid = nullptr) const;
  /// One for each file, on all threads. One that could not be read has no `file`, and the monitor
  /// hears why.
  std::vector<corpus::Analysis> analyse_files(std::span<const train::LabelledFile> files,
                                              train::Monitor& monitor) const;

 private:
  corpus::Measures wanted_;
  std::optional<nn::ModelFile> genre_model_, beats_model_;
  bool strict_;
};

}  // namespace neuma::api
