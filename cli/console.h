#pragma once

#include <neuma/api/result.h>
#include <neuma/train/report/progress.h>

namespace neuma::cli {

/// Results go to one stream; progress, notes and failures to the other.
class Console : public api::Result {
 public:
  Console(std::FILE* out, std::FILE* err);

  /// For a command with files to write: it goes on after its reader has left, as `head` does.
  void outlast_reader();

  /// Writes results, and ends the command if they are lost. Control characters other than tabs and
  /// line ends are spelled out, so that no name or label can command a terminal.
  void add_text(std::string_view lines) override;
  /// Also spells out the tabs and line ends within a cell.
  void operator()(std::string_view row) override;
  /// One JSON object on a line, with any values under the key "values".
  void add(const Json& record) override;
  void add_values(const Json& start, std::span<const float> rows, std::size_t columns) override;

  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override {
    bar_.progress(stage, done, total, detail);
  }
  void note(std::string_view message) override { bar_.note(message); }
  void failed(const std::string& path, std::string_view message) override;
  /// Says the failures that were held back.
  void end_progress() { bar_.finish(); }
  /// The exit status: 1 if an input failed. Throws if the results could not be written.
  int finish();

  // While a network trains, Ctrl-C lets the step end, so that a checkpoint can be saved.
  void fit_began() override;
  void fit_ended(const train::History* history) override;
  bool should_stop() override;

 private:
  struct Bar : train::ProgressBar {
    Bar(Console& owner, std::FILE* err);
    /// A note that repeats, as from each fold, is said once.
    void note(std::string_view message) override;
    Console& console;
    std::string last_note;
  };
  void check_output();

  std::FILE* out_;
  bool outlasts_reader_ = false;
  int output_error_ = 0;
  Bar bar_;
  std::size_t printed_of_record_ = 0;  // The bytes of the next record that came before its values.
  bool has_values_ = false;
};

}  // namespace neuma::cli
