// Ogg Vorbis, through stb_vorbis.
//
// stb trusts what it is given, and damage can crash it, so it sees only pages whose checksums are
// right and headers that have been checked.
#include <neuma/audio/ogg.h>

#if __has_include(<stb/stb_vorbis.h>)

#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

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

/// stb ends an interleaved residue after two channels' worth of values, however many it has.
bool residues_end_rightly(const stb_vorbis& vorbis) {
  for (const Mode& mode : std::span(vorbis.mode_config, vorbis.mode_count)) {
    const Mapping& mapping = vorbis.mapping[mode.mapping];
    const std::uint32_t values = vorbis.blocksize[mode.blockflag] / 2;
    for (int submap = 0; submap < mapping.submaps; ++submap) {
      std::uint32_t channels = 0;
      for (int c = 0; c < vorbis.channels; ++c) channels += mapping.chan[c].mux == submap;
      const int r = mapping.submap_residue[submap];
      const std::uint32_t end = vorbis.residue_config[r].end;
      if (vorbis.residue_types[r] == 2 &&
          std::min(end, channels * values) != std::min(end, 2 * values))
        return false;
    }
  }
  return true;
}

class VorbisDecoder : public Decoder {
 public:
  explicit VorbisDecoder(Link link) : link_(std::move(link)), source_(link_.source()) {}

  /// Reads the three header packets. False if stb cannot decode what they describe.
  bool start() {
    std::vector<std::string> packets(1);
    while (packets.size() <= 3) {
      const Page page = pages_.empty() ? link_.next() : next_own_page();
      if (pages_.size() > most_header_bytes)
        fail(source_.path(), ": the Ogg Vorbis headers are over the limit of 32 MiB");
      if (page.bytes.empty() || link_.follows_gap() || (pages_.empty() && !page.starts_vorbis())) {
        fail(source_.path(), ": the Ogg Vorbis headers are cut off or damaged before byte ",
             source_.position());
      }
      append(page);
      page.add_to(packets);
    }
    at_place(source_.path(), [&] { check_vorbis_headers(packets[1], packets[2]); });
    int error = 0;
    vorbis_.reset(stb_vorbis_open_pushdata(unused(), unused_size(), &used_, &error, nullptr));
    if (!vorbis_ || !vectors_fit_partitions(*vorbis_) || !residues_end_rightly(*vorbis_))
      return false;
    const stb_vorbis_info info = stb_vorbis_get_info(vorbis_.get());
    if (info.sample_rate > highest_stated_rate) {
      fail(source_.path(), ": damaged Vorbis header: expected a rate of 1 to ", highest_stated_rate,
           " Hz, found ", info.sample_rate);
    }
    format = {"Ogg Vorbis", static_cast<int>(info.sample_rate), info.channels};
    return true;
  }

  /// A page at a time. Where the first page's granule position counts fewer frames than it holds,
  /// the spare ones are at its start; in the last page, at its end (Vorbis I, section A.2).
  std::span<const float> read() override {
    do {
      const bool knows_position = vorbis_->current_loc_valid != 0 || !has_begun_;
      const std::uint32_t position = has_begun_ ? vorbis_->current_loc : 0;
      decode_page();
      const auto frames = static_cast<std::int64_t>(samples_.size() / format.channels);
      std::span<const float> kept = samples_;
      if (ended_ && knows_position) {
        const auto counted = static_cast<std::int32_t>(granule_ - position);
        if (counted >= 0 && counted < frames) kept = kept.first(counted * format.channels);
      } else if (!has_begun_ && granule_ < INT32_MAX && vorbis_->current_loc < frames) {
        kept = kept.last(vorbis_->current_loc * format.channels);
      }
      has_begun_ = has_begun_ || frames > 0;
      if (!kept.empty()) return checked(kept);
    } while (feed());
    return {};
  }

 private:
  const unsigned char* unused() const {
    return reinterpret_cast<const unsigned char*>(pages_.data()) + used_;
  }
  int unused_size() const { return static_cast<int>(pages_.size()) - used_; }

  /// Passes over the pages of any other stream, such as video, that runs beside ours.
  Page next_own_page() {
    Page page = link_.next();
    while (!page.bytes.empty() && page.stream() != stream_) page = link_.next();
    return page;
  }

  void append(const Page& page) {
    pages_.erase(0, used_);
    used_ = 0;
    pages_ += page.bytes;
    stream_ = page.stream();
    granule_ = page.granule();
    ended_ = page.is_last();
  }

  /// Gives stb another page. False at the end of the link.
  bool feed() {
    const Page page = next_own_page();
    if (page.bytes.empty()) return false;
    if (link_.follows_gap()) start_afresh();
    append(page);
    return true;
  }

  void start_afresh() {
    used_ = static_cast<int>(pages_.size());
    stb_vorbis_flush_pushdata(vorbis_.get());
  }

  /// Fills `samples_` from all the whole packets that stb has been given.
  void decode_page() {
    samples_.clear();
    for (int used = 1; used > 0;) {
      float** channels = nullptr;
      int frames = 0;
      const bool was_in_step = vorbis_->page_crc_tests < 0;
      used = stb_vorbis_decode_frame_pushdata(vorbis_.get(), unused(), unused_size(), nullptr,
                                              &channels, &frames);
      used_ += used;
      interleave(channels, 0, frames);
      // If a long block opens the stream and a short one follows, as after a cut, the stream starts
      // in the middle of the long one. stb would drop those frames, and as many again.
      interleave(vorbis_->channel_buffers, vorbis_->blocksize_1 / 2,
                 std::exchange(vorbis_->discard_samples_deferred, 0));
      const bool is_stuck = used == 0 && (vorbis_->error != VORBIS_need_more_data ||
                                          unused_size() > static_cast<int>(most_header_bytes));
      if (was_in_step && (is_stuck || vorbis_->page_crc_tests >= 0)) {
        repairs.push_back(cat("skipped damaged packets before byte ", source_.position()));
        start_afresh();
      }
    }
  }

  void interleave(float* const* channels, std::size_t first, std::size_t frames) {
    const std::size_t count = format.channels, had = samples_.size();
    samples_.resize(had + frames * count);
    for (std::size_t channel = 0; frames > 0 && channel < count; ++channel) {
      const float* from = channels[channel] + first;
      float* to = &samples_[had + channel];
      for (std::size_t i = 0; i < frames; ++i) to[i * count] = from[i];
    }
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

  Link link_;
  const Source& source_;
  std::unique_ptr<stb_vorbis, void (*)(stb_vorbis*)> vorbis_{nullptr, stb_vorbis_close};
  std::string pages_;  // stb has had the first used_ bytes.
  int used_ = 0;
  std::uint64_t stream_ = 0, granule_ = 0;
  bool has_begun_ = false, ended_ = false;
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<Decoder> open_vorbis(Link link) {
  auto decoder = std::make_unique<VorbisDecoder>(std::move(link));
  return decoder->start() ? std::move(decoder) : nullptr;
}

}  // namespace neuma::audio

#else

namespace neuma::audio {

std::unique_ptr<Decoder> open_vorbis(Link link) { fail(link.source().path(), ": ", needs_stb); }

}  // namespace neuma::audio

#endif
