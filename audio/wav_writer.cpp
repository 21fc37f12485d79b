#include <neuma/audio/wav_writer.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>

#include <cmath>

namespace neuma::audio {
namespace {

constexpr std::uint64_t unknown_size = 0xFFFFFFFF;
constexpr std::uint64_t most_data_bytes = unknown_size - 64;

int width_of(WavEncoding encoding) {
  return encoding == WavEncoding::pcm16 ? 2 : encoding == WavEncoding::pcm24 ? 3 : 4;
}

/// All that comes before the samples. Readers take `unknown_size` to mean "up to the end".
std::string header(const WavFormat& format, std::uint64_t data_bytes) {
  const bool is_float = format.encoding == WavEncoding::float32;
  const std::uint64_t width = width_of(format.encoding);
  const std::uint64_t frame_bytes = width * format.channels;
  std::string chunks = "WAVEfmt ";
  const auto put = [&](std::uint64_t value, int size) {
    append_unsigned(chunks, value, size, Endian::little);
  };
  put(is_float ? 18 : 16, 4);
  put(is_float ? 3 : 1, 2);
  put(format.channels, 2);
  put(format.rate, 4);
  put(format.rate * frame_bytes, 4);
  put(frame_bytes, 2);
  put(8 * width, 2);
  if (is_float) {  // Every encoding but PCM states the size of its extension and the frame count.
    put(0, 2);
    chunks += "fact";
    put(4, 4);
    put(data_bytes / frame_bytes, 4);
  }
  if (format.is_signed) chunks.append("LIST\x12\0\0\0INFOISFT\6\0\0\0neuma", 26);
  chunks += "data";
  put(data_bytes, 4);

  const std::uint64_t total = chunks.size() + data_bytes + data_bytes % 2;
  std::string riff = "RIFF";
  append_unsigned(riff, data_bytes == unknown_size ? unknown_size : total, 4, Endian::little);
  return riff + chunks;
}

template <int width>
void encode_pcm(std::span<const float> samples, char* bytes) {
  constexpr double scale = 1 << (8 * width - 1);
  for (const float sample : samples) {
    // Shifted to be positive, so that dropping the fraction rounds down.
    const double shifted = sample * scale + scale + 0.5;
    const double clipped = shifted < 0 ? 0 : shifted > 2 * scale - 1 ? 2 * scale - 1 : shifted;
    const auto code = static_cast<std::int32_t>(clipped) - static_cast<std::int32_t>(scale);
    for (int i = 0; i < width; ++i) *bytes++ = static_cast<char>(code >> 8 * i);
  }
}

}  // namespace

WavWriter::WavWriter(const std::string& path, const WavFormat& format)
    : path_(path), format_(format), file_(path) {
  if (format.rate < 1 || format.rate > 1'000'000 || format.channels < 1 || format.channels > 256) {
    fail(path, ": expected 1 to 1000000 Hz and 1 to 256 channels, found ", format.rate, " Hz and ",
         format.channels);
  }
  file_.write(header(format_, unknown_size));
}

void WavWriter::check_room(double seconds) const {
  const int bytes_a_second = format_.rate * format_.channels * width_of(format_.encoding);
  if (seconds * bytes_a_second <= most_data_bytes) return;
  fail(path_, ": a WAV file holds at most 4 GiB, which is ", most_data_bytes / bytes_a_second,
       " s at ", format_.rate, " Hz, not ", fixed(std::ceil(seconds), 0));
}

void WavWriter::write(std::span<const float> samples) {
  if (samples.size() % format_.channels != 0) {
    fail(path_, ": ", samples.size(), " samples are not whole frames of ", format_.channels);
  }
  const std::size_t width = width_of(format_.encoding);
  data_bytes_ += samples.size() * width;
  if (data_bytes_ > most_data_bytes) fail(path_, ": a WAV file holds at most 4 GiB");
  for (const float sample : samples) {
    if (!std::isfinite(sample)) fail(path_, ": a sample is NaN or infinite");
  }
  if (format_.encoding == WavEncoding::float32) return file_.write(bytes_of(samples));

  constexpr std::size_t block = 4096;
  char bytes[3 * block];
  while (!samples.empty()) {
    const auto part = samples.first(samples.size() < block ? samples.size() : block);
    (width == 2 ? encode_pcm<2> : encode_pcm<3>)(part, bytes);
    file_.write({bytes, part.size() * width});
    samples = samples.subspan(part.size());
  }
}

void WavWriter::finish() {
  // A pipe cannot go back, so its header keeps the unknown sizes.
  if (status_of(path_).kind != FileStatus::Kind::other) {
    if (data_bytes_ % 2 == 1) file_.write(std::string(1, '\0'));
    file_.seek(0);
    file_.write(header(format_, data_bytes_));
  }
  file_.commit();
}

void write_wav(const std::string& path, std::span<const float> samples, const WavFormat& format) {
  WavWriter writer(path, format);
  writer.write(samples);
  writer.finish();
}

}  // namespace neuma::audio
