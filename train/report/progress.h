#pragma once

#include <neuma/train/monitor.h>

#include <cstdio>

namespace neuma::train {

/// Writes notes and failures to a stream and, if that is a terminal, a progress bar.
class ProgressBar : public Monitor {
 public:
  explicit ProgressBar(std::FILE* stream = stderr);
  ~ProgressBar() override { erase(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override;
  void note(std::string_view text) override;
  void failed(const std::string& /*path*/, std::string_view message) override { note(message); }
  void fit_ended(const History* /*history*/) override { erase(); }

  /// Takes the bar off the screen, until there is more progress.
  void erase();

 private:
  std::FILE* stream_;
  bool is_terminal_;
  bool visible_ = false;
  double drawn_at_;
};

}  // namespace neuma::train
