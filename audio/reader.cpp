#include <neuma/audio/decoder.h>
#include <neuma/audio/kernels.h>
#include <neuma/audio/resampler.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t head_bytes = 1 << 14;  // What is searched for a format's signs.

/// A format that ffmpeg reads for us, known by `magic` at byte `at`.
struct Foreign {
  std::string_view name, demuxer, magic;
  std::size_t at = 0;
};

constexpr Foreign foreign_formats[] = {
    {"FLAC", "flac", "fLaC"},
    {"M4A", "mov", "ftyp", 4},
    {"Ogg Opus", "ogg", "OpusHead", 28},
    {"Ogg", "ogg", "OggS"},
    {"Matroska", "matroska", "\x1A\x45\xDF\xA3"},
    {"WMA", "asf", "\x30\x26\xB2\x75\x8E\x66\xCF\x11"},
    {"CAF", "caf", "caff"},
    {"Wave64", "w64", "riff\x2E\x91\xCF\x11"},
    {"WavPack", "wv", "wvpk"},
    {"AAC", "aac", "\xFF\xF1"},
    {"AAC", "aac", "\xFF\xF9"},
};

bool has(std::string_view head, std::string_view magic, std::size_t at = 0) {
  return head.size() >= at && head.substr(at).starts_with(magic);
}

/// Moves past any ID3v2 tags, whose size has seven bits in each of four bytes.
bool skip_tags(Source& source) {
  for (std::string_view head; (head = source.peek(10)).size() == 10 && has(head, "ID3");) {
    std::uint64_t size = 0;
    for (int i = 6; i < 10; ++i) size = size << 7 | (head[i] & 0x7F);
    const bool has_footer = (head[5] & 0x10) != 0;
    source.move_to(source.position() + size + (has_footer ? 20 : 10));
  }
  return source.position() > 0;
}

/// The size of the MPEG audio frame (layer II or III) that starts at `at`, or zero if none does.
std::size_t mpeg_frame_bytes(std::string_view bytes, std::size_t at) {
  constexpr int kilobits[3][16] = {
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},   // MPEG-1 layer III
      {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},  // MPEG-1 layer II
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};      // MPEG-2 and 2.5
  constexpr int rates[4] = {44100, 48000, 32000, 0};
  constexpr int rate_divisors[4] = {4, 0, 2, 1};
  if (at + 4 > bytes.size()) return 0;
  const std::uint64_t word = read_unsigned(&bytes[at], 4, Endian::big);
  const std::uint64_t version = word >> 19 & 3;
  const std::uint64_t layer = 4 - (word >> 17 & 3);
  const int rate = rates[word >> 10 & 3];
  if (word >> 21 != 0x7FF || version == 1 || (layer != 2 && layer != 3) || rate == 0) return 0;
  const int bit_rate = 1000 * kilobits[version == 3 ? 3 - layer : 2][word >> 12 & 15];
  const int samples = version != 3 && layer == 3 ? 576 : 1152;
  return bit_rate == 0 ? 0
                       : samples / 8 * bit_rate / (rate / rate_divisors[version]) + (word >> 9 & 1);
}

/// An MP3 has no header, and one cut from a stream starts anywhere: look for four frames in a row.
bool is_mpeg(std::string_view head) {
  for (std::size_t start = 0; start < head.size(); ++start) {
    std::size_t at = start;
    int frames = 0;
    for (std::size_t size; frames < 4 && (size = mpeg_frame_bytes(head, at)) > 0; at += size) {
      ++frames;
    }
    if (frames == 4) return true;
  }
  return false;
}

std::string_view likeness(std::string_view head) {
  if (has(head, "MThd") || has(head, "RMID", 8)) return "it is a MIDI file";
  if (has(head, "PK\3\4")) return "it looks like a zip archive";
  if (has(head, "\0\5\26\7"sv)) return "it holds macOS's notes on another file";
  if (has(head, "version https://git-lfs")) return "it is a Git LFS pointer";
  if (trim(head).starts_with('<')) return "it looks like HTML or XML";
  if (head.find_first_not_of('\0') == std::string_view::npos) return "it starts with only zeros";
  return "expected WAV, AIFF, AU, Ogg, MP3, FLAC or M4A";
}

/// ffmpeg sends the first audio stream as a WAV of floats. It is told the format and may open only
/// files, so that neither a name ("-i", "http:x") nor a playlist in disguise can lead it elsewhere.
std::unique_ptr<Decoder> open_with_ffmpeg(const std::string& path, std::string_view name,
                                          std::string_view demuxer) {
  if (status_of(path).kind != FileStatus::Kind::file) {
    fail(path, ": ", name, " cannot be read from a pipe");
  }
  std::vector<std::string> command =
      split(cat("ffmpeg -nostdin -v error -threads 1 -protocol_whitelist file -f ", demuxer), ' ');
  command.insert(command.end(), {"-i", "file:" + path});
  for (std::string& word : split("-map 0:a:0 -map_metadata -1 -c:a pcm_f32le -f wav pipe:1", ' ')) {
    command.push_back(std::move(word));
  }
  Source source(path, std::move(command));
  const PcmLayout layout = read_wav_header(source);
  std::unique_ptr<Decoder> decoder = open_pcm(std::move(source), layout);
  decoder->format.name = name;
  return decoder;
}

std::unique_ptr<Decoder> open_foreign(const std::string& path, const Foreign& format) {
  if (!Process::is_on_path("ffmpeg")) fail(path, ": ", needs_ffmpeg);
  return open_with_ffmpeg(path, format.name, format.demuxer);
}

std::unique_ptr<Decoder> open_container(Source& source, PcmLayout (*read_header)(Source&),
                                        std::string_view demuxer) {
  const PcmLayout layout = read_header(source);
  if (layout.codec.empty()) return open_pcm(std::move(source), layout);
  if (!Process::is_on_path("ffmpeg")) {
    fail(source.path(), ": ", layout.codec, " in ", layout.container,
         " needs ffmpeg, which is not on PATH");
  }
  return open_with_ffmpeg(source.path(), cat(layout.container, ", ", layout.codec), demuxer);
}

std::unique_ptr<Decoder> open(const std::string& path) {
  Source source(path);
  if (source.peek(1).empty()) fail(path, ": the file is empty");
  const bool tagged = skip_tags(source);
  const std::string head(source.peek(head_bytes));
  if (has(head, "WAVE", 8)) return open_container(source, read_wav_header, "wav");
  if (has(head, "FORM") && has(head, "AIF", 8)) {
    return open_container(source, read_aiff_header, "aiff");
  }
  if (has(head, ".snd") || has(head, "dns.")) return open_container(source, read_au_header, "au");
  if (has(head, "OggS") && has(head, "\1vorbis", 28)) {
    if (std::unique_ptr<Decoder> decoder = open_vorbis(std::move(source))) return decoder;
    if (!Process::is_on_path("ffmpeg")) {
      fail(path, ": its Vorbis headers are damaged, or of a rare kind that needs ffmpeg on PATH");
    }
  }
  for (const Foreign& format : foreign_formats) {
    if (has(head, format.magic, format.at)) return open_foreign(path, format);
  }
  if (tagged || is_mpeg(head)) return open_foreign(path, {"MP3", "mp3"});
  fail(path, ": not audio (", likeness(head), ")");
}

}  // namespace

Reader::Reader(const std::string& path) : path_(path), decoder_(open(path)) {}
Reader::~Reader() = default;

const Format& Reader::format() const { return decoder_->format; }
const std::vector<std::string>& Reader::repairs() const { return decoder_->repairs; }

std::span<const float> Reader::read() {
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
  for (std::span<const float> samples; !(samples = reader.read_mono()).empty();) {
    resampler.push(samples, take);
  }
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
