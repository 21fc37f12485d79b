// Writes WAV files, whole or a block at a time.
#pragma once

#include <neuma/base/system.h>

#include <cstdint>
#include <span>
#include <string>

namespace neuma::audio {

/// The integer encodings round, and clip what lies outside -1..1.
enum class WavEncoding { pcm16, pcm24, float32 };

struct WavFormat {
  int rate = 44100;
  int channels = 1;
  WavEncoding encoding = WavEncoding::pcm16;
  bool is_signed =
      false;  // Whether a tag names neuma as the software, to tell it from a recording.
};

/// Until `finish`, and after any failure, an existing file at `path` is untouched.
class WavWriter {
 public:
  WavWriter(const std::string& path, const WavFormat& format);

  /// Throws now if so many seconds in all would pass the format's limit.
  void check_room(double seconds) const;
  /// Appends whole frames, their channels interleaved. Throws past the format's limit of 4 GiB.
  void write(std::span<const float> samples);
  void finish();

 private:
  std::string path_;
  WavFormat format_;
  OutputFile file_;
  std::uint64_t data_bytes_ = 0;
};

void write_wav(const std::string& path, std::span<const float> samples, const WavFormat& format);

}  // namespace neuma::audio
