#pragma once

#include <neuma/cli/command.h>
#include <neuma/nn/model_file.h>
#include <neuma/train/report/page.h>

#include <optional>

namespace neuma::cli {

/// The page of `inspect --report`, with a section for each file. Without that flag it does nothing.
class InspectReport {
 public:
  static constexpr std::size_t most_files = 12;
  static constexpr Setting model_flag = Setting::text(
      "model", "MODEL", "for the report: an audio or melody model in place of the shipped one");

  explicit InspectReport(const Call& call);

  /// `facts` and `text` are what `inspect` prints about a file, with --json and without.
  void add(const Json& facts, std::string_view text);
  void finish();

 private:
  void add_recording(const std::string& file, double seconds);

  const Call& call_;
  std::string path_;
  train::Page page_{"neuma inspect"};
  std::optional<nn::ModelFile> audio_model_, melody_model_;
  std::size_t files_ = 0;
};

}  // namespace neuma::cli
