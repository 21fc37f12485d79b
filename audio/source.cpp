#include <neuma/audio/decoder.h>

#include <algorithm>
#include <cstring>

namespace neuma::audio {
namespace {

constexpr std::size_t least_read = 1 << 16;

/// ffmpeg's first complaint, without the "[flac @ 0x55d0] " or "file:path: " in front of it.
std::string first_complaint(std::string_view messages, const std::string& path) {
  const std::string named = cat("file:", path, ": ");
  if (messages.starts_with(named)) messages.remove_prefix(named.size());
  std::string_view line = messages.substr(0, messages.find('\n'));
  if (line.starts_with('[')) line.remove_prefix(line.find(']') + 1);
  return trim(line).empty() ? "it gave no reason" : printable(trim(line));
}

}  // namespace

Source::Source(const std::string& path) : path_(path), file_(std::make_unique<InputFile>(path)) {}

Source::Source(std::string path, std::vector<std::string> command)
    : path_(std::move(path)),
      process_(at_place(path_, [&] { return std::make_unique<Process>(std::move(command)); })) {}

std::size_t Source::read(std::span<char> bytes) {
  if (file_) return file_->read(bytes);
  if (!process_) return 0;
  const std::size_t count = process_->read(bytes);
  if (count < bytes.size()) {
    const Process::Outcome outcome = process_->finish();
    process_.reset();
    if (!outcome.succeeded) {
      fail(path_, ": ffmpeg cannot decode it (", first_complaint(outcome.messages, path_), ")");
    }
  }
  return count;
}

std::string_view Source::peek(std::size_t count) {
  if (end_ - begin_ < count) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    buffer_.resize(std::max({buffer_.size(), count, least_read}));
    end_ += read(std::span(buffer_).subspan(end_));
  }
  return {buffer_.data() + begin_, std::min(count, end_ - begin_)};
}

std::string_view Source::take(std::size_t count) {
  const std::string_view bytes = peek(count);
  begin_ += bytes.size();
  position_ += bytes.size();
  return bytes;
}

void Source::move_to(std::uint64_t position) {
  const bool far_ahead = position > position_ + least_read && size() > 0;
  if (file_ && (position < position_ || far_ahead)) {
    position_ = std::min(position, size());
    file_->seek(position_);
    begin_ = end_ = 0;
    return;
  }
  while (position_ < position) {
    if (take(std::min<std::uint64_t>(position - position_, least_read)).empty()) return;
  }
}

}  // namespace neuma::audio
