#include <neuma/audio/ogg.h>
#include <neuma/base/file_kind.h>

#include <array>
#include <exception>

namespace neuma::audio {
namespace {

constexpr auto checksum_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t sum = byte << 24;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ (sum >> 31) * 0x04C11DB7;
    table[byte] = sum;
  }
  return table;
}();

/// Moves to the next whole page that has the right checksum.
Page find_page(Source& source) {
  while (true) {
    Page page{source.peek(Page::header_bytes + 255)};
    if (page.bytes.size() < Page::header_bytes) return {};
    if (const std::size_t size = page.stated_size(); size > 0) {
      page.bytes = source.peek(size);
      if (page.bytes.size() == size && page.checksum() == page.field(Page::checksum_at))
        return page;
    }
    const std::size_t next = page.bytes.find('O', 1);
    source.take(next == std::string_view::npos ? page.bytes.size() : next);
  }
}

/// Decodes link after link, by stb or else by ffmpeg, at the rate and channels of the first.
class Chain : public Decoder {
 public:
  explicit Chain(Source source) : source_(std::move(source)) {
    open_link();
    format = link_->format;
  }

  std::span<const float> read() override {
    while (link_) {
      if (const std::span<const float> samples = link_->read(); !samples.empty()) return samples;
      repairs.insert(repairs.end(), link_->repairs.begin(), link_->repairs.end());
      link_.reset();
      if (!find_page(source_).bytes.empty()) open_link();
    }
    return {};
  }

 private:
  void open_link() {
    const std::uint64_t start = source_.position();
    const std::string_view head = source_.peek(64);
    const bool is_vorbis = head.find("\1vorbis") == 28;
    Format wanted = format;
    wanted.name = is_vorbis ? "Ogg Vorbis" : identify(source_.path(), head).name;
    const bool may_hand_over = source_.size() > 0;
    std::exception_ptr damage;  // Which ffmpeg may forgive.
    const std::size_t earlier = repairs.size();
    if (is_vorbis) {
      try {
        link_ = open_vorbis(Link(source_, repairs));
      } catch (const Error&) {
        damage = std::current_exception();
      }
      if (link_ && (format.rate == 0 || (link_->format.rate == format.rate &&
                                         link_->format.channels == format.channels)))
        return;
      if (!may_hand_over || !Process::is_on_path("ffmpeg")) {
        if (damage) std::rethrow_exception(damage);
        fail(source_.path(), ": the Vorbis stream at byte ", start,
             link_ ? " changes the rate or the channels"
                   : " is surround sound, damaged or of a rare kind",
             ", which needs ffmpeg on PATH, and a file rather than a pipe");
      }
    }
    if (may_hand_over) {
      source_.move_to(start);
      repairs.resize(earlier);
      for (Link link(source_, repairs); !link.next().bytes.empty();) continue;
    }
    try {
      link_ = open_with_ffmpeg(source_, start, source_.position(), wanted);
    } catch (const Error&) {
      std::rethrow_exception(damage ? damage : std::current_exception());
    }
  }

  Source source_;
  std::unique_ptr<Decoder> link_;
};

}  // namespace

std::size_t Page::stated_size() const {
  if (bytes.size() < header_bytes || !bytes.starts_with("OggS")) return 0;
  std::size_t size = header_bytes + segments();
  if (size > bytes.size()) return 0;
  for (std::size_t i = 0; i < segments(); ++i) size += byte(header_bytes + i);
  return size;
}

std::uint32_t Page::checksum() const {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool own_place = i >= checksum_at && i < checksum_at + 4;
    sum = sum << 8 ^ checksum_table[sum >> 24 ^ (own_place ? 0 : byte(i))];
  }
  return sum;
}

void Page::add_to(std::vector<std::string>& packets) const {
  for (std::size_t i = 0, at = header_bytes + segments(); i < segments(); ++i) {
    const std::size_t size = byte(header_bytes + i);
    packets.back() += bytes.substr(at, size);
    at += size;
    if (size < 255) packets.emplace_back();
  }
}

Page Link::next() {
  const std::uint64_t position = source_.position();
  const Page page = find_page(source_);
  if (page.bytes.empty() || (page.is_first() && past_first_pages_)) {
    if (!next_numbers_.empty()) repairs_.push_back(cat("cut off or damaged from byte ", position));
    next_numbers_.clear();
    return {};
  }
  past_first_pages_ = !page.is_first();
  const auto expected = next_numbers_.find(page.stream());
  follows_gap_ =
      !page.is_first() && (expected == next_numbers_.end() || expected->second != page.number());
  if (follows_gap_) repairs_.push_back(cat("skipped missing or damaged pages at byte ", position));
  next_numbers_[page.stream()] = page.number() + 1;
  if (page.is_last()) next_numbers_.erase(page.stream());
  return {source_.take(page.bytes.size())};
}

std::unique_ptr<Decoder> open_ogg(Source source) {
  return std::make_unique<Chain>(std::move(source));
}

}  // namespace neuma::audio
