#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/bytes.h>
#include <neuma/tests/fuzz/targets.h>

#include <cmath>

namespace neuma::fuzz {
namespace {

using namespace audio;
using namespace std::string_view_literals;

void resample_and_write_back(const std::string& path, const Summary& summary) {
  constexpr int rate = 2000;
  Reader reader(path);
  std::vector<float> sound;
  stream_mono(reader, rate, 0, [&](std::span<const float> block) {
    sound.insert(sound.end(), block.begin(), block.end());
  });
  const double expected = static_cast<double>(summary.frames) * rate / summary.format.rate;
  require(std::abs(sound.size() - expected) <= 1, "resampling keeps the length");
  for (float& sample : sound) {
    require(std::abs(sample) <= 4 * summary.peak, "resampling keeps the level");
    sample /= 4;
  }
  if (sound.empty()) return;
  const ScratchFile copy;
  write_wav(copy.path, sound, {rate, 1, WavEncoding::float32});
  require(load_mono(copy.path, rate) == sound, "floats survive writing");
}

void use_audio(std::string_view bytes) {
  const ScratchFile file(bytes);
  const Summary summary = summarize(file.path);
  require(summary.frames > 0 && summary.frames * summary.format.channels <= bytes.size(),
          "a file has no more samples than bytes");
  require(std::isfinite(summary.peak) && summary.rms <= 1.01 * summary.peak + 1e-18,
          "levels are finite");
  // Designing a filter takes far longer than all else.
  const int rate = summary.format.rate;
  if (rate >= lowest_rate && rate <= highest_rate && hash(bytes) % (rate % 100 == 0 ? 4 : 64) == 0)
    surely([&] { resample_and_write_back(file.path, summary); });
}

// The reader tells formats by content. These keep the search within one, and the WAV target takes
// whatever is left.

void use_au(std::string_view bytes) {
  if (!bytes.starts_with(".snd") && !bytes.starts_with("dns.")) fail("not AU");
  use_audio(bytes);
}

void use_aiff(std::string_view bytes) {
  if (!bytes.starts_with("FORM")) fail("not AIFF");
  use_audio(bytes);
}

struct Field {
  std::uint64_t value;
  int size = 4;
};

std::string packed(Endian order, std::initializer_list<Field> fields) {
  std::string bytes;
  for (const auto [value, size] : fields) append_unsigned(bytes, value, size, order);
  return bytes;
}

std::string chunk(Endian order, std::string_view name, std::string_view body) {
  return cat(name, packed(order, {{body.size()}}), body, body.size() % 2 == 1 ? "\0"sv : "");
}

/// 96 bytes that are modest samples in every encoding.
std::string any_samples() {
  std::string bytes;
  for (int i = 0; i < 96; ++i) bytes += static_cast<char>(0x30 + i * 7 % 16);
  return bytes;
}

Inputs wav_samples() {
  Inputs samples;
  for (const WavEncoding encoding :
       {WavEncoding::pcm16, WavEncoding::pcm24, WavEncoding::float32}) {
    const ScratchFile file;
    write_wav(file.path, std::vector{0.F, 0.5F, -1.F, 0.25F, 0.1F, 1.F}, {8000, 2, encoding});
    samples.push_back(file.bytes());
  }
  samples.push_back(cat("ID3\4\0\0\0\0\0\2ab"sv, samples[0]));
  for (const Endian order : {Endian::little, Endian::big}) {
    const auto format = [&](std::uint64_t tag, std::uint64_t bits, std::string_view more = "") {
      const std::string body =
          packed(order, {{tag, 2}, {1, 2}, {8000}, {1000 * bits}, {bits / 8, 2}, {bits, 2}});
      return chunk(order, "fmt ", cat(body, more));
    };
    const std::string data = chunk(order, "data", any_samples());
    const std::string extension = packed(order, {{22, 2}, {24, 2}, {4}, {1}, {0}, {0, 8}});
    const std::string sizes = chunk(order, "ds64", packed(order, {{0, 8}, {96, 8}}));
    for (const std::string& chunks :
         {format(7, 8) + chunk(order, "LIST", "odd") + data, data + format(3, 64),
          format(0xFFFE, 32, extension) + data, sizes + format(1, 8) + data}) {
      samples.push_back(chunk(order, order == Endian::big ? "RIFX" : "RIFF", "WAVE" + chunks));
    }
  }
  return samples;
}

Inputs au_samples() {
  Inputs samples;
  for (const Endian order : {Endian::little, Endian::big}) {
    for (const std::uint64_t encoding : {1, 2, 3, 4, 5, 6, 7, 27}) {
      samples.push_back(packed(order, {{0x2E736E64}, {28}, {96}, {encoding}, {8000}, {2}, {0}}) +
                        any_samples());
    }
  }
  return samples;
}

Inputs aiff_samples() {
  constexpr Endian order = Endian::big;
  const std::string common = packed(order, {{2, 2}, {6}, {16, 2}, {0x400B, 2}, {0xFAULL << 56, 8}});
  const std::string sound = chunk(order, "SSND", packed(order, {{0}, {0}}) + any_samples());
  Inputs samples = {chunk(order, "FORM", cat("AIFF", sound, chunk(order, "COMM", common)))};
  for (const char* codec : {"NONE", "sowt", "in24", "fl32", "fl64", "ulaw"}) {
    samples.push_back(
        chunk(order, "FORM", cat("AIFC", chunk(order, "COMM", common + codec), sound)));
  }
  return samples;
}

}  // namespace

const Target wav_target = {"wav", use_audio, wav_samples,
                           "RIFF|RIFX|RF64|WAVE|fmt |data|ds64|LIST|ID3|\xFE\xFF|\xFF\xFF\xFF\xFF"};
const Target au_target = {"au", use_au, au_samples, ".snd|dns.|\xFF\xFF\xFF\xFF|\x7F\x80"};
const Target aiff_target = {"aiff", use_aiff, aiff_samples,
                            "AIFF|AIFC|COMM|SSND|twos|raw |42ni|in32|23ni|alaw|ima4|\x7F\xFF"};

}  // namespace neuma::fuzz
