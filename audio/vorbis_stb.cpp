// Ogg Vorbis, through stb_vorbis.
//
// An Ogg file is a row of pages, each with a checksum (RFC 3533). stb trusts what it is given, and
// damage can crash it, so the pages are checked here and it sees only the sound ones.
#include <neuma/audio/decoder.h>

#if __has_include(<stb/stb_vorbis.h>)

#include <neuma/base/math.h>

#include <array>
#include <cmath>
#include <cstring>

#define STB_VORBIS_NO_PULLDATA_API
#define STB_VORBIS_NO_STDIO
#define STB_VORBIS_NO_INTEGER_CONVERSION
// With our sine and cosine in its tables, stb gives the same bits with every C library.
#define sin(x) neuma::math::sin_pi((x) / neuma::math::pi)
#define cos(x) neuma::math::cos_pi((x) / neuma::math::pi)
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <stb/stb_vorbis.h>
#pragma GCC diagnostic pop
#undef sin
#undef cos

namespace neuma::audio {
namespace {

constexpr std::size_t page_header_bytes = 27;
constexpr std::size_t most_header_bytes = 1 << 26;  // The comments may hold pictures.

constexpr auto checksum_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t sum = byte << 24;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ (sum >> 31) * 0x04C11DB7;
    table[byte] = sum;
  }
  return table;
}();

struct Page {
  std::string_view bytes;  // None at the end of the file.

  unsigned byte(std::size_t at) const { return static_cast<unsigned char>(bytes[at]); }
  std::uint64_t field(std::size_t at) const { return read_unsigned(&bytes[at], 4, Endian::little); }
  bool starts_vorbis() const { return (byte(5) & 2) != 0 && bytes.find("\1vorbis") == 28; }
  bool is_last() const { return (byte(5) & 4) != 0; }
  std::uint64_t stream() const { return field(14); }
  std::uint64_t number() const { return field(18); }
  std::size_t segments() const { return byte(26); }

  /// A segment of under 255 bytes ends a packet.
  int packets_ended() const {
    int count = 0;
    for (std::size_t i = 0; i < segments(); ++i) count += byte(page_header_bytes + i) < 255;
    return count;
  }

  /// The checksum, at byte 22, is a CRC of the page with zeros in that place.
  bool is_sound() const {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      sum = sum << 8 ^ checksum_table[sum >> 24 ^ (i >= 22 && i < 26 ? 0 : byte(i))];
    }
    return sum == field(22);
  }
};

/// The next whole page that has the right checksum.
Page next_page(Source& source) {
  while (true) {
    Page page{source.peek(page_header_bytes + 255)};
    if (page.bytes.size() < page_header_bytes) return {};
    if (page.bytes.starts_with("OggS") &&
        page_header_bytes + page.segments() <= page.bytes.size()) {
      std::size_t size = page_header_bytes + page.segments();
      for (std::size_t i = 0; i < page.segments(); ++i) size += page.byte(page_header_bytes + i);
      page.bytes = source.peek(size);
      if (page.bytes.size() == size && page.is_sound()) return {source.take(size)};
    }
    const std::size_t next = page.bytes.find('O', 1);
    source.take(next == std::string_view::npos ? page.bytes.size() : next);
  }
}

class VorbisDecoder : public Decoder {
 public:
  explicit VorbisDecoder(Source source) : source_(std::move(source)) {}

  /// Reads the three header packets of the stream that `page` starts. False if stb refuses them.
  bool start(Page page) {
    pages_.clear();
    used_ = 0;
    for (int packets = 0; packets < 3; packets += page.packets_ended()) {
      if (!pages_.empty()) page = next_own_page();
      const bool follows = !page.bytes.empty() &&
                           (pages_.empty() ? page.starts_vorbis() : page.number() == number_ + 1);
      if (!follows || pages_.size() > most_header_bytes) {
        fail(source_.path(), ": the Ogg Vorbis headers are cut off or damaged before byte ",
             source_.position());
      }
      append(page);
    }
    int error = 0;
    vorbis_.reset(stb_vorbis_open_pushdata(unused(), unused_size(), &used_, &error, nullptr));
    if (!vorbis_) return false;
    const stb_vorbis_info info = stb_vorbis_get_info(vorbis_.get());
    const Format found = {"Ogg Vorbis", static_cast<int>(info.sample_rate), info.channels};
    if (format.channels > 0 && (found.rate != format.rate || found.channels != format.channels)) {
      fail(source_.path(), ": changes from ", format.channels, " x ", format.rate, " Hz to ",
           found.channels, " x ", found.rate, " Hz near byte ", source_.position());
    }
    format = found;
    return true;
  }

  bool start() { return start(next_page(source_)); }

  std::span<const float> read() override {
    while (true) {
      float** channels = nullptr;
      int frames = 0;
      const int used = stb_vorbis_decode_frame_pushdata(vorbis_.get(), unused(), unused_size(),
                                                        nullptr, &channels, &frames);
      used_ += used;
      if (frames > 0) return interleave(channels, frames);
      if (used == 0 && !feed()) return {};
    }
  }

 private:
  const unsigned char* unused() const {
    return reinterpret_cast<const unsigned char*>(pages_.data()) + used_;
  }
  int unused_size() const { return static_cast<int>(pages_.size()) - used_; }

  /// Passes over the pages of any other stream, such as video, that runs beside ours.
  Page next_own_page() {
    Page page = next_page(source_);
    while (!page.bytes.empty() && page.stream() != stream_ && !(vorbis_ && page.starts_vorbis())) {
      page = next_page(source_);
    }
    return page;
  }

  void append(const Page& page) {
    pages_.erase(0, used_);
    used_ = 0;
    pages_ += page.bytes;
    stream_ = page.stream();
    number_ = page.number();
    ended_ = page.is_last();
  }

  /// Gives stb another page. False at the end of the file.
  bool feed() {
    const std::uint64_t position = source_.position();
    const Page page = next_own_page();
    if (page.bytes.empty()) {
      if (!ended_) repairs.push_back(cat("cut off or damaged from byte ", position));
      ended_ = true;
      return false;
    }
    if (page.starts_vorbis()) {  // Files joined end to end, or a recording of a radio stream.
      if (start(page)) return true;
      fail(source_.path(), ": cannot decode the Vorbis stream that starts at byte ", position);
    }
    if (page.number() != number_ + 1 || unused_size() > static_cast<int>(most_header_bytes)) {
      repairs.push_back(cat("skipped missing or damaged pages at byte ", position));
      used_ = static_cast<int>(pages_.size());
      stb_vorbis_flush_pushdata(vorbis_.get());
    }
    append(page);
    return true;
  }

  std::span<const float> interleave(float** channels, std::size_t frames) {
    const std::size_t count = format.channels;
    if (count == 1) return {channels[0], frames};
    samples_.resize(frames * count);
    for (std::size_t channel = 0; channel < count; ++channel) {
      for (std::size_t i = 0; i < frames; ++i) samples_[i * count + channel] = channels[channel][i];
    }
    return samples_;
  }

  Source source_;
  std::unique_ptr<stb_vorbis, void (*)(stb_vorbis*)> vorbis_{nullptr, stb_vorbis_close};
  std::string pages_;  // stb has had the first used_ bytes.
  int used_ = 0;
  std::uint64_t stream_ = 0, number_ = 0;
  bool ended_ = false;
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<Decoder> open_vorbis(Source source) {
  auto decoder = std::make_unique<VorbisDecoder>(std::move(source));
  return decoder->start() ? std::move(decoder) : nullptr;
}

}  // namespace neuma::audio

#else

namespace neuma::audio {

std::unique_ptr<Decoder> open_vorbis(Source source) { fail(source.path(), ": ", needs_stb); }

}  // namespace neuma::audio

#endif
