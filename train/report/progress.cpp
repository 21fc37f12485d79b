#include <neuma/base/system.h>
#include <neuma/base/text.h>
#include <neuma/train/report/progress.h>

namespace neuma::train {

ProgressBar::ProgressBar(std::FILE* stream)
    : stream_(stream), is_terminal_(is_terminal(stream)), drawn_at_(seconds_now()) {}

void ProgressBar::progress(std::string_view stage, std::size_t done, std::size_t total,
                           std::string_view detail) {
  constexpr std::size_t width = 20;
  if (done >= total) return erase();
  if (!is_terminal_ || seconds_now() < drawn_at_ + 0.1) return;
  const std::string bar = pad_right(std::string(done * width / total, '#'), width);
  const std::string line =
      cat(stage, " [", bar, "] ", pad_left(cat(done * 100 / total), 2), "%  ", detail);
  std::fprintf(stream_, "\r%.79s\x1b[K", line.c_str());
  std::fflush(stream_);
  visible_ = true;
  drawn_at_ = seconds_now();
}

void ProgressBar::note(std::string_view text) {
  erase();
  std::fprintf(stream_, "%s\n", printable(text).c_str());
}

void ProgressBar::erase() {
  if (!visible_) return;
  std::fputs("\r\x1b[K", stream_);
  std::fflush(stream_);
  visible_ = false;
}

}  // namespace neuma::train
