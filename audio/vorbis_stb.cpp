// Ogg Vorbis, through stb_vorbis.
//
// stb trusts what it is given, and damage can crash it, so it sees only pages whose checksums are
// right and headers that have been checked.
#include <neuma/audio/ogg.h>

#if __has_include(<stb/stb_vorbis.h>)

#include <neuma/base/math.h>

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

constexpr std::size_t most_header_bytes = 1 << 25;  // The comments may hold pictures.

/// In an interleaved residue, stb overruns its buffers if a vector crosses the end of a partition.
bool vectors_fit_partitions(const stb_vorbis& vorbis) {
  for (int r = 0; r < vorbis.residue_count; ++r) {
    const Residue& residue = vorbis.residue_config[r];
    for (int c = 0; vorbis.residue_types[r] == 2 && c < residue.classifications; ++c) {
      for (const int book : residue.residue_books[c]) {
        if (book >= 0 && residue.part_size % vorbis.codebooks[book].dimensions != 0) return false;
      }
    }
  }
  return true;
}

class VorbisDecoder : public Decoder {
 public:
  explicit VorbisDecoder(Source source) : source_(std::move(source)) {}

  /// Reads the three header packets of the stream that `page` starts. False if stb refuses them.
  bool start(Page page) {
    pages_.clear();
    used_ = 0;
    std::vector<std::string> packets(1);
    while (packets.size() <= 3) {
      if (!pages_.empty()) page = next_own_page();
      const bool follows = !page.bytes.empty() &&
                           (pages_.empty() ? page.starts_vorbis() : page.number() == number_ + 1);
      if (pages_.size() > most_header_bytes)
        fail(source_.path(), ": the Ogg Vorbis headers are over the limit of 32 MiB");
      if (!follows) {
        fail(source_.path(), ": the Ogg Vorbis headers are cut off or damaged before byte ",
             source_.position());
      }
      append(page);
      page.add_to(packets);
    }
    at_place(source_.path(), [&] { check_vorbis_headers(packets[1], packets[2]); });
    int error = 0;
    vorbis_.reset(stb_vorbis_open_pushdata(unused(), unused_size(), &used_, &error, nullptr));
    if (!vorbis_ || !vectors_fit_partitions(*vorbis_)) return false;
    const stb_vorbis_info info = stb_vorbis_get_info(vorbis_.get());
    if (info.sample_rate > highest_stated_rate) {
      fail(source_.path(), ": damaged Vorbis header: expected a rate of 1 to ", highest_stated_rate,
           " Hz, found ", info.sample_rate);
    }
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
      if (frames > 0) return checked(interleave(channels, frames));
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

  /// A codebook may hold any float.
  std::span<const float> checked(std::span<const float> samples) const {
    constexpr auto largest = static_cast<float>(largest_sample);
    int wild = 0;
    for (const float sample : samples) wild |= !(std::abs(sample) <= largest);
    if (wild)
      fail(source_.path(), ": decodes to impossible samples near byte ", source_.position());
    return samples;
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
