#include <neuma/base/bytes.h>
#include <neuma/base/markup.h>
#include <neuma/base/text.h>
#include <neuma/train/report/players.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::train {
namespace {

/// One channel of 8-bit mu-law (ITU-T G.711): browsers play it, and it is half the size of PCM.
std::string mu_law_wav(std::span<const float> samples, std::size_t rate, float gain) {
  std::string bytes;
  const auto chunk = [&](std::string_view name, std::initializer_list<std::size_t> words) {
    bytes += name;
    for (const std::size_t word : words) append_unsigned(bytes, word, 4, Endian::little);
  };
  const std::size_t size = samples.size() / 2 * 2;
  chunk("RIFF", {50 + size});
  chunk("WAVEfmt ", {18, 1 << 16 | 7, rate, rate, 8 << 16 | 1});
  bytes.append(2, '\0');
  chunk("fact", {4, size});
  chunk("data", {size});
  for (const float sample : samples.first(size)) {
    const unsigned level =
        std::min(static_cast<unsigned>(std::abs(sample) * gain * 8192) + 33, 8191U);
    const auto exponent = static_cast<unsigned>(std::bit_width(level)) - 6;
    bytes += static_cast<char>(
        ~((sample < 0 ? 128 : 0) | exponent << 4 | (level >> (exponent + 1) & 15)));
  }
  return bytes;
}

}  // namespace

std::string player(std::span<const float> samples, int rate, float gain) {
  return cat("<audio controls src='data:audio/wav;base64,", base64(mu_law_wav(samples, rate, gain)),
             "'></audio>\n");
}

}  // namespace neuma::train
