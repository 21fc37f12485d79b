#include <neuma/audio/decoder.h>
#include <neuma/audio/downmix.h>
#include <neuma/audio/kernels.h>
#include <neuma/audio/resampler.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/host.h>
#include <neuma/base/read_ahead.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

/// Far more than any tag is padded with. It ends the search in a device of endless zeros.
constexpr std::uint64_t most_zeros = 1 << 26;

bool has(std::string_view head, std::string_view magic, std::size_t at = 0) {
  return head.size() >= at && head.substr(at).starts_with(magic);
}

/// Moves past ID3v2 tags, whose size has seven bits in each of four bytes, and past zeros, with
/// which editors pad a tag or blot one out.
void skip_tags(Source& source) {
  for (std::uint64_t zeros = 0; zeros < most_zeros;) {
    const std::string_view head = source.peek(identifying_bytes);
    if (head.size() >= 10 && has(head, "ID3") && head[3] <= 4) {
      std::uint64_t size = 0;
      for (int i = 6; i < 10; ++i) size = size << 7 | (head[i] & 0x7F);
      const bool has_footer = (head[5] & 0x10) != 0;
      source.move_to(source.position() + size + (has_footer ? 20 : 10));
      continue;
    }
    std::size_t run = std::min(head.find_first_not_of('\0'), head.size());
    // A video's own header may start with up to three; in MP4 they are part of a size.
    if (const std::size_t type = head.substr(0, run + 8).find("ftyp", 4);
        type != std::string_view::npos)
      run = type - 4;
    if (run == 0 || (run <= 3 && source.position() == 0)) return;
    zeros += source.take(run).size();
  }
}

/// From the source's position to the end of its sound. Some rippers end a FLAC file with an ID3v1
/// tag, which ffmpeg would report as a damaged frame.
Extent rest_of(Source& source) {
  constexpr std::uint64_t tag_bytes = 128;
  Extent rest = {source.path(), source.position(), source.size(), source.size()};
  if (source.peek(4) != "fLaC" || rest.end <= rest.begin + tag_bytes) return rest;
  source.move_to(rest.end - tag_bytes);
  if (source.peek(3) == "TAG") rest.end -= tag_bytes;
  return rest;
}

/// Starting ffmpeg takes longer than decoding a minute of MP3, so short files share a run.
std::vector<std::string> convert_together(std::span<const std::string> paths) try {
  std::vector<Extent> extents;
  for (const std::string& path : paths) {
    Source source(path);
    skip_tags(source);
    extents.push_back(rest_of(source));
  }
  return convert_with_ffmpeg(extents, ReadAhead::most_yield);
} catch (const Error&) {
  return {};  // The file at fault says so when it is read alone.
}

std::unique_ptr<Decoder> open_compressed(Source& source, const std::string& name) {
  const Extent rest = rest_of(source);
  std::string wav = ReadAhead::converted(source.path(), &convert_together);
  if (wav.empty()) return open_with_ffmpeg(source, rest.begin, rest.end, {name});
  Source samples(source.path(), std::move(wav));
  const PcmLayout layout = read_wav_header(samples);
  std::unique_ptr<Decoder> decoder = open_pcm(std::move(samples), layout);
  decoder->format.name = name;
  return decoder;
}

/// Surround sound for a CD or an S/PDIF cable poses as 16-bit samples, which would play as noise.
/// Each of its frames starts with a sync word: that of DTS in 14 or 16 bits, or of IEC 61937.
bool hides_bitstream(Source& source, const PcmLayout& layout) {
  using namespace std::string_view_literals;
  if (layout.width != 2 || layout.channels != 2) return false;
  const std::string_view start = source.peek(1 << 15);
  for (const std::string_view sync :
       {"\xFF\x1F\0\xE8"sv, "\xFE\x7F\x01\x80"sv, "\x72\xF8\x1F\x4E"sv}) {
    const std::size_t first = start.find(sync);
    if (first != std::string_view::npos && start.find(sync, first + 512) != std::string_view::npos)
      return true;
  }
  return false;
}

std::unique_ptr<Decoder> open_container(Source& source, PcmLayout (*read_header)(Source&)) {
  const std::uint64_t start = source.position();
  PcmLayout layout = read_header(source);
  if (layout.codec.empty() && hides_bitstream(source, layout))
    layout.codec = "DTS or Dolby Digital";
  if (layout.codec.empty()) return open_pcm(std::move(source), layout);
  // ffmpeg takes the first for AMR, and distorts the others.
  if (layout.codec == "NMS ADPCM" || layout.codec == "G.721 ADPCM" || layout.codec == "G.723 ADPCM")
    fail(source.path(), ": ", layout.codec, " in ", layout.container,
         " cannot be decoded; convert it with libsndfile");
  if (!Process::is_on_path("ffmpeg")) {
    fail(source.path(), ": ", layout.codec, " in ", layout.container,
         " needs ffmpeg, which is not on PATH");
  }
  return open_with_ffmpeg(source, start, source.size(),
                          {cat(layout.container, ", ", layout.codec)});
}

std::unique_ptr<Decoder> open_samples(const std::string& name, std::span<const float> samples,
                                      int rate, int channels) {
  struct MemoryDecoder final : Decoder {
    std::span<const float> rest;

    std::span<const float> read() override {
      const auto some = rest.first(std::min(rest.size(), std::size_t{4096} * format.channels));
      rest = rest.subspan(some.size());
      return some;
    }
  };
  if (rate < 1 || channels < 1 || channels > 4096 || samples.size() % channels != 0) {
    fail(name, ": expected a rate, and whole frames of 1 to 4096 channels; found ", rate,
         " Hz and ", counted(samples.size(), "sample"), " in ", channels);
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!(std::abs(samples[i]) <= static_cast<float>(largest_sample)))
      fail(name, ": frame ", i / channels, " has the sample ", samples[i],
           ", where full scale is 1");
  }
  auto decoder = std::make_unique<MemoryDecoder>();
  decoder->format = {"samples in memory", rate, channels};
  decoder->rest = samples;
  return decoder;
}

std::unique_ptr<Decoder> open(const std::string& path) {
  if (const MemoryFile* lent = memory_file(path); lent != nullptr && lent->rate) {
    const std::string_view floats = lent->items;
    return open_samples(
        path, {reinterpret_cast<const float*>(floats.data()), floats.size() / sizeof(float)},
        *lent->rate, static_cast<int>(lent->shape[1]));
  }
  Source source(path);
  if (source.peek(1).empty()) fail(path, ": the file is empty");
  skip_tags(source);
  const std::string head(source.peek(identifying_bytes));
  if (head.empty()) fail(path, ": not audio (it holds only tags or zeros)");
  if (has(head, "WAVE", 8)) return open_container(source, read_wav_header);
  if (has(head, "FORM") && has(head, "AIF", 8)) return open_container(source, read_aiff_header);
  if (has(head, ".snd") || has(head, "dns.")) return open_container(source, read_au_header);
  if (has(head, "OggS")) return open_ogg(std::move(source));
  const Identity found = identify(path, head);
  const bool is_named = found.kind == FileKind::audio;
  // What follows a tag may be the rest of it, if its size is wrong.
  if (!is_named && found.kind != FileKind::unknown && source.position() == 0)
    found.refuse(path, "audio");
  return open_compressed(source, std::string(is_named ? found.name : "audio read by ffmpeg"));
}

}  // namespace

Reader::Reader(const std::string& path) : path_(path), decoder_(open(path)) {}
Reader::Reader(std::string name, std::span<const float> samples, int rate, int channels)
    : path_(std::move(name)), decoder_(open_samples(path_, samples, rate, channels)) {}
Reader::~Reader() = default;

const Format& Reader::format() const { return decoder_->format; }
const std::vector<std::string>& Reader::repairs() const { return decoder_->repairs; }

std::span<const float> Reader::read() {
  check_stop();
  const std::span<const float> samples = decoder_->read();
  frames_ += samples.size() / format().channels;
  if (frames_ == 0) fail(path_, ": the file has no samples");
  return samples;
}

std::span<const float> Reader::read_mono() {
  const std::span<const float> samples = read();
  const std::size_t channels = format().channels;
  if (channels == 1) return samples;
  mono_.resize(samples.size() / channels);
  kernels<SampleKernels>().mix_down(samples.data(), mono_.size(), channels, mono_.data());
  return mono_;
}

void fail_as_too_short(const Reader& reader, double seconds) {
  fail(reader.path(), ": too short: expected at least ", fixed(seconds, 4), " s, found ",
       fixed(std::floor(1e4 * reader.frames_read() / reader.format().rate) / 1e4, 4), " s");
}

Summary summarize(const std::string& path) {
  constexpr std::size_t run = 512;  // Longer sums of floats would lose digits.
  Reader reader(path);
  float peak = 0;
  double squares = 0;
  for (std::span<const float> samples; !(samples = reader.read()).empty();) {
    for (std::size_t i = 0; i < samples.size(); i += run) {
      const Level level =
          kernels<SampleKernels>().measure(&samples[i], std::min(run, samples.size() - i));
      peak = std::max(peak, level.peak);
      squares += level.squares;
    }
  }
  const double count = static_cast<double>(reader.frames_read()) * reader.format().channels;
  return {reader.format(), reader.frames_read(), peak, std::sqrt(squares / count),
          reader.repairs()};
}

void stream_mono(Reader& reader, int rate, double highest,
                 FunctionRef<void(std::span<const float>)> take) {
  Resampler resampler =
      at_place(reader.path(), [&] { return Resampler(reader.format().rate, rate, highest); });
  Downmix downmix(reader.format().rate, reader.format().channels);
  const auto resample = [&](std::span<const float> mono) { resampler.push(mono, take); };
  for (std::span<const float> samples; !(samples = reader.read()).empty();) {
    downmix.push(samples, resample);
  }
  downmix.finish(resample);
  resampler.finish(take);
}

std::vector<float> load_mono(const std::string& path, int rate) {
  Reader reader(path);
  std::vector<float> samples;
  stream_mono(reader, rate, rate / 2.0, [&](std::span<const float> block) {
    samples.insert(samples.end(), block.begin(), block.end());
  });
  return samples;
}

}  // namespace neuma::audio
