#include <neuma/audio/decoder.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

struct MemoryDecoder final : Decoder {
  std::span<const float> rest;

  std::span<const float> read() override {
    const auto some = rest.first(std::min(rest.size(), std::size_t{4096} * format.channels));
    rest = rest.subspan(some.size());
    return some;
  }
};

}  // namespace

Reader::Reader(std::string name, std::span<const float> samples, int rate, int channels)
    : path_(std::move(name)) {
  if (rate < 1 || channels < 1 || channels > 4096 || samples.size() % channels != 0) {
    fail(path_, ": expected a rate, and whole frames of 1 to 4096 channels; found ", rate,
         " Hz and ", counted(samples.size(), "sample"), " in ", channels);
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!(std::abs(samples[i]) <= static_cast<float>(largest_sample)))
      fail(path_, ": frame ", i / channels, " has the sample ", samples[i],
           ", where full scale is 1");
  }
  auto decoder = std::make_unique<MemoryDecoder>();
  decoder->format = {"samples in memory", rate, channels};
  decoder->rest = samples;
  decoder_ = std::move(decoder);
}

}  // namespace neuma::audio
