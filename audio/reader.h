// Reads audio files a block at a time, so that length costs no memory.
//
// WAV, AIFF and AU are read here, and Ogg Vorbis by stb. All else is for an ffmpeg on PATH to
// judge. Every error starts with the path.
#pragma once

#include <neuma/base/function_ref.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma::audio {

/// What to look for in folders: sound, and video for its sound.
inline constexpr std::string_view endings[] = {
    ".wav", ".wave", ".bwf",  ".rf64", ".w64",  ".aif",  ".aiff", ".aifc", ".au",  ".snd",
    ".ogg", ".oga",  ".opus", ".flac", ".mp3",  ".mp2",  ".m4a",  ".aac",  ".caf", ".wma",
    ".wv",  ".mka",  ".m4b",  ".m4r",  ".mpga", ".weba", ".spx",  ".ape",  ".tta", ".tak",
    ".mpc", ".shn",  ".dsf",  ".dff",  ".ac3",  ".eac3", ".dts",  ".amr",  ".3ga", ".voc",
    ".sph", ".mp4",  ".m4v",  ".mov",  ".mkv",  ".webm", ".avi",  ".wmv",  ".asf", ".flv",
    ".ogv", ".mpg",  ".mpeg", ".vob",  ".ts",   ".mts",  ".m2ts", ".3gp",  ".3g2", ".mxf"};

/// These follow "path: " unchanged for every file that they apply to, so callers can say them once.
inline constexpr std::string_view needs_ffmpeg =
    "MP3, FLAC, M4A, video and other formats need ffmpeg, which is not on PATH";
inline constexpr std::string_view needs_stb =
    "Ogg Vorbis needs ffmpeg on PATH, or stb: install libstb-dev and run make again";
inline constexpr std::string_view missing_decoders[] = {needs_ffmpeg, needs_stb};

struct Format {
  std::string name;  // "WAV, 16-bit PCM"
  int rate = 0;      // Frames a second. A frame is one sample of each channel.
  int channels = 0;
};

class Decoder;

class Reader {
 public:
  explicit Reader(const std::string& path);
  /// Borrows samples as `read` gives them. The name stands in for a path.
  Reader(std::string name, std::span<const float> samples, int rate, int channels);
  ~Reader();

  const std::string& path() const { return path_; }
  const Format& format() const;
  /// The next few thousand frames, channels interleaved, full scale at -1 and 1; none at the end.
  /// They stay valid until the next call. Throws if a sample is not finite, or if there are none.
  std::span<const float> read();
  /// As `read`, but the mean of the channels.
  std::span<const float> read_mono();
  std::uint64_t frames_read() const { return frames_; }
  /// The damage passed over so far.
  const std::vector<std::string>& repairs() const;

 private:
  std::string path_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<float> mono_;
  std::uint64_t frames_ = 0;
};

/// Says that the file, read to its end, is shorter than the `seconds` that an analysis needs.
[[noreturn]] void fail_as_too_short(const Reader& reader, double seconds);

struct Summary {
  Format format;
  std::uint64_t frames = 0;
  double peak = 0, rms = 0;  // Over all samples of all channels.
  std::vector<std::string> repairs;
};

Summary summarize(const std::string& path);

/// Hands the rest of the file to `take`, block by block, mixed down and resampled to `rate`.
/// Frequencies up to `highest` keep their level; see `Resampler`.
void stream_mono(Reader& reader, int rate, double highest,
                 FunctionRef<void(std::span<const float>)> take);
/// A whole file, mixed down and resampled to `rate`.
std::vector<float> load_mono(const std::string& path, int rate);

}  // namespace neuma::audio
