// The MIDI files and recordings that a call of `analyze` names, and what is found in them.
#pragma once

#include <neuma/api/command.h>
#include <neuma/base/table.h>
#include <neuma/tasks/corpus/analysis.h>
#include <neuma/train/report/page.h>

namespace neuma::api {

class MusicFiles {
 public:
  explicit MusicFiles(const Call& call);

  /// False if no file could be read. Of a recording, only these columns are measured.
  bool analyse(std::span<const std::string> columns);
  /// Before `analyse`, it has no rows.
  Table table() const;
  /// Of each row. A table holds only UTF-8, and a file's name may be any bytes.
  std::vector<std::string> paths() const;
  void add_melodies(train::Page& page, const Table& table, std::span<const std::size_t> rows) const;

 private:
  std::optional<nn::ModelFile> own_audio_model() const;
  void merge(std::vector<corpus::Analysis> pieces, std::vector<corpus::Analysis> recordings);
  void find_copies();

  const Call& call_;
  bool wants_copies_;
  std::vector<train::LabelledFile> pieces_, recordings_;
  std::vector<bool> is_audio_;  // Of each file in turn.
  std::optional<melody::Finder> finder_;
  std::vector<corpus::Analysis> analyses_;
  midi::Copies copies_;
};

}  // namespace neuma::api
