#include <neuma/base/system.h>
#include <neuma/base/text.h>
#include <neuma/train/report/progress.h>

namespace neuma::train {

ProgressBar::ProgressBar(std::span<const std::string_view> common_causes, std::FILE* stream)
    : stream_(stream), is_terminal_(is_terminal(stream)), drawn_at_(seconds_now()) {
  for (const std::string_view cause : common_causes) common_causes_.push_back({cause});
}

ProgressBar::~ProgressBar() { finish(); }

void ProgressBar::progress(std::string_view stage, std::size_t done, std::size_t total,
                           std::string_view detail) {
  constexpr std::size_t width = 20;
  if (done >= total) return erase();
  if (!is_terminal_ || seconds_now() < drawn_at_ + 0.1) return;
  const std::string bar = pad_right(std::string(done * width / total, '#'), width);
  const std::string line =
      printable(cat(stage, " [", bar, "] ", pad_left(cat(done * 100 / total), 2), "%  ", detail));
  std::fprintf(stream_, "\r%.79s\x1b[K", line.c_str());
  std::fflush(stream_);
  visible_ = true;
  drawn_at_ = seconds_now();
}

void ProgressBar::note(std::string_view text) {
  erase();
  std::fprintf(stream_, "%s\n", printable(text).c_str());
}

void ProgressBar::failed(const std::string& path, std::string_view message) {
  any_failed_ = true;
  for (CommonCause& common : common_causes_) {
    if (!message.ends_with(common.cause)) continue;
    if (common.count++ == 0) common.first_path = path;
    return;
  }
  note(message);
}

int ProgressBar::finish() {
  erase();
  for (auto& [cause, path, count] : common_causes_) {
    if (count == 0) continue;
    note(cat(path, count > 1 ? " and " + counted(count - 1, "other file") : "", ": ", cause));
    count = 0;
  }
  return any_failed_ ? 1 : 0;
}

void ProgressBar::erase() {
  if (!visible_) return;
  std::fputs("\r\x1b[K", stream_);
  std::fflush(stream_);
  visible_ = false;
}

}  // namespace neuma::train
