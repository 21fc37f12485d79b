#pragma once

#include <neuma/train/monitor.h>

#include <cstdio>
#include <span>

namespace neuma::train {

/// Writes notes and failures to a stream and, if that is a terminal, a progress bar.
class ProgressBar : public Monitor {
 public:
  /// A failure that ends in one of the `common_causes`, such as a missing program, would repeat for
  /// every file. It is said once, at the end.
  explicit ProgressBar(std::span<const std::string_view> common_causes = {},
                       std::FILE* stream = stderr);
  ~ProgressBar() override;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override;
  void note(std::string_view text) override;
  void failed(const std::string& path, std::string_view message) override;
  void fit_ended(const History* /*history*/) override { erase(); }

  /// Takes the bar off the screen, until there is more progress.
  void erase();
  /// Says what was held back, and returns an exit status: 1 if any input failed.
  int finish();

 private:
  struct CommonCause {
    std::string_view cause;
    std::string first_path;
    std::size_t count = 0;
  };

  std::vector<CommonCause> common_causes_;
  bool any_failed_ = false;
  std::FILE* stream_;
  bool is_terminal_;
  bool visible_ = false;
  double drawn_at_;
};

}  // namespace neuma::train
