#pragma once

#include <neuma/base/json.h>
#include <neuma/train/report/progress.h>

#include <optional>

namespace neuma::cli {

/// Results go to one stream; progress, notes and failures to the other.
class Console : public train::ProgressBar {
 public:
  Console(std::FILE* out, std::FILE* err);

  bool json = false;  // Whether --json was given.
  /// If one of these turns out to be missing, the message suggests a name like it.
  std::vector<std::string> typed_paths;
  /// Of each `fit` so far.
  std::vector<train::History> histories;
  std::optional<train::Oversampling> last_smote;

  /// For a command with files to write: it goes on after its reader has left, as `head` does.
  void outlast_reader();

  /// Writes results, and ends the command if they are lost. Control characters other than tabs and
  /// line ends are spelled out, so that no name or label can command a terminal.
  void operator()(std::string_view text);
  /// The sink for a `TableWriter`. It also spells out the tabs and line ends within a cell.
  struct Rows {
    Console& console;
    void operator()(std::string_view row) const;
  } rows{*this};
  /// One JSON object on a line.
  void line(const Json& object) { (*this)(object.dump() + '\n'); }

  void oversampled(const train::Oversampling& counts) override { last_smote = counts; }
  /// A note that repeats, as from each fold, is said once.
  void note(std::string_view text) override;
  void failed(const std::string& path, std::string_view message) override;
  /// The exit status: 1 if an input failed. Throws if the results could not be written.
  int finish();

  // While a network trains, Ctrl-C lets the step end, so that a checkpoint can be saved.
  void fit_began() override;
  void fit_ended(const train::History* history) override;
  bool should_stop() override;

 private:
  void check_output();

  std::FILE* out_;
  bool outlasts_reader_ = false;
  int output_error_ = 0;
  std::string last_note_;
  int suggestions_left_ = 8;  // Each lists a folder.
};

}  // namespace neuma::cli
