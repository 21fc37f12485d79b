// What `Reader` is made of: a source of bytes, and one decoder for each family of formats.
#pragma once

#include <neuma/audio/reader.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/system.h>

namespace neuma::audio {

inline constexpr std::uint64_t highest_stated_rate = 100'000'000;
/// Floats are sometimes scaled like 32-bit integers. Far beyond that, their power overflows.
inline constexpr double largest_sample = 1e12;

/// The bytes of a file, a pipe or another program, with a look ahead.
class Source {
 public:
  explicit Source(const std::string& path);
  /// The output of a program that decodes `path`.
  Source(std::string path, Process& process) : path_(std::move(path)), process_(&process) {}
  /// What such a program has written.
  Source(std::string path, std::string bytes)
      : path_(std::move(path)), buffer_(std::move(bytes)), end_(buffer_.size()) {}

  /// The next `count` bytes, or as many as remain, without moving on. Valid until the next call.
  std::string_view peek(std::size_t count);
  /// As `peek`, but moves past them.
  std::string_view take(std::size_t count);
  /// Going back needs a real file.
  void move_to(std::uint64_t position);

  std::uint64_t position() const { return position_; }
  /// Zero if not known.
  std::uint64_t size() const { return file_ ? file_->size() : 0; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::unique_ptr<InputFile> file_;
  Process* process_ = nullptr;
  std::string buffer_;  // Bytes begin_ to end_ of it are still to come.
  std::size_t begin_ = 0, end_ = 0;
  std::uint64_t position_ = 0;
};

class Decoder {
 public:
  virtual ~Decoder() = default;
  /// The next frames, interleaved; none at the end.
  virtual std::span<const float> read() = 0;

  Format format;
  std::vector<std::string> repairs;
};

/// How uncompressed samples lie in a file.
struct PcmLayout {
  enum class Kind { signed_integer, unsigned_integer, real, a_law, mu_law };
  static constexpr std::uint64_t to_the_end = UINT64_MAX;

  std::string container;  // "WAV"
  std::uint64_t rate = 0, channels = 0;
  Kind kind = Kind::signed_integer;
  Endian order = Endian::little;
  int width = 0;    // Bytes a sample.
  int bits = 0;     // How many of their bits are used.
  int padding = 0;  // Spare bytes in a sample, if the header does not say at which end they are.
  std::uint64_t bytes = to_the_end;
  std::string codec;  // If not empty, the samples are compressed after all, and this names how.
};

// Each of these reads a header, and leaves the source at the first sample.
PcmLayout read_wav_header(Source& source);
PcmLayout read_aiff_header(Source& source);
PcmLayout read_au_header(Source& source);

std::unique_ptr<Decoder> open_pcm(Source source, const PcmLayout& layout);
std::unique_ptr<Decoder> open_ogg(Source source);
/// Decodes the bytes of a file from `begin` up to `end`. The format gets the name of `wanted`, and
/// is converted to its rate and channels if it has any.
std::unique_ptr<Decoder> open_with_ffmpeg(const Source& file, std::uint64_t begin,
                                          std::uint64_t end, const Format& wanted);

/// The bytes of a file from `begin` up to `end`.
struct Extent {
  std::string path;
  std::uint64_t begin, end, file_size;
};

/// Each extent as a WAV file, from one run of ffmpeg. None if it has any complaint, since it does
/// not say of which file, or if they would be over `most_bytes` in all.
std::vector<std::string> convert_with_ffmpeg(std::span<const Extent> extents,
                                             std::size_t most_bytes);

}  // namespace neuma::audio
