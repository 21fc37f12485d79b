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
  /// Of each `fit` so far.
  std::vector<train::History> histories;
  std::optional<train::Oversampling> last_smote;

  /// Writes results. It also serves as a `TableWriter`'s sink.
  void operator()(std::string_view text);
  /// One JSON object on a line.
  void line(const Json& object) { (*this)(object.dump() + '\n'); }

  void oversampled(const train::Oversampling& counts) override { last_smote = counts; }
  void note(std::string_view text) override;
  void failed(const std::string& path, std::string_view message) override;
  /// The exit status: 1 if an input failed or the results could not be written.
  int finish();

  // While a network trains, Ctrl-C lets the step end, so that a checkpoint can be saved.
  void fit_began() override;
  void fit_ended(const train::History* history) override;
  bool should_stop() override;

 private:
  std::FILE* out_;
};

}  // namespace neuma::cli
