#include <neuma/audio/decoder.h>

#include <algorithm>
#include <cstring>

namespace neuma::audio {
namespace {

constexpr std::size_t least_read = 1 << 16;

}  // namespace

Source::Source(const std::string& path) : path_(path), file_(std::make_unique<InputFile>(path)) {}

std::string_view Source::peek(std::size_t count) {
  if (end_ - begin_ < count && (file_ || process_ != nullptr)) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    buffer_.resize(std::max({buffer_.size(), count, least_read}));
    const std::span<char> room = std::span(buffer_).subspan(end_);
    end_ += file_ ? file_->read(room) : process_->read(room);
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
