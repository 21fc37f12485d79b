#include <neuma/audio/resampler.h>
#include <neuma/tests/support/audio_transformations.h>

#include <cmath>

namespace neuma::test {
namespace {

using Sound = std::vector<float>;
constexpr int rate = 22050;

/// Within a tenth of `seconds`, and so in general no multiple of any hop.
std::size_t about(double seconds, Random& random) {
  return static_cast<std::size_t>(seconds * random.uniform(0.9, 1.1) * rate);
}

Sound inserted(Sound music, std::size_t at, const Sound& more) {
  music.insert(music.begin() + static_cast<std::ptrdiff_t>(at), more.begin(), more.end());
  return music;
}

Sound zeros(double seconds, Random& random) { return Sound(about(seconds, random)); }

Sound quiet_hiss(double seconds, Random& random) {
  const std::size_t samples = about(seconds, random);
  return hiss(samples, random.uniform(-75, -55), random);
}

template <auto silence>
Recording before(const Sound& music, Random& random) {
  return {inserted(music, 0, silence(2, random))};
}

template <auto silence>
Recording after(const Sound& music, Random& random) {
  return {inserted(music, music.size(), silence(20, random))};
}

template <auto silence>
Recording inside(const Sound& music, Random& random) {
  const std::size_t at = music.size() / 4 + random.below(music.size() / 2);
  return {inserted(music, at, silence(5, random))};
}

/// A channel for each gain.
Recording spread(const Sound& music, std::initializer_list<float> gains) {
  Recording result;
  result.format.channels = static_cast<int>(gains.size());
  result.samples.resize(music.size() * gains.size());
  float* next = result.samples.data();
  for (const float sample : music) {
    for (const float gain : gains) *next++ = gain * sample;
  }
  return result;
}

template <int decibels>
Recording quieter(const Sound& music, Random& /*random*/) {
  Recording result = spread(music, {std::pow(10.0F, decibels / 20.0F)});
  result.format.encoding = audio::WavEncoding::pcm16;
  return result;
}

template <int other_rate>
Recording resampled(const Sound& music, Random& /*random*/) {
  return {audio::resample(music, rate, other_rate), {other_rate, 1, audio::WavEncoding::float32}};
}

Recording offset(const Sound& music, Random& random) {
  const auto level = static_cast<float>(random.uniform(0.02, 0.2));
  Recording result = {music};
  for (float& sample : result.samples) sample += level;
  return result;
}

Recording all_at_once(const Sound& music, Random& random) {
  Sound sound = after<quiet_hiss>(before<quiet_hiss>(music, random).samples, random).samples;
  Recording result = spread(audio::resample(sound, rate, 44100), {0.5F, -0.4F});
  for (float& sample : result.samples) sample += 0.02F;
  result.format = {44100, 2, audio::WavEncoding::pcm16};
  return result;
}

constexpr AudioTransformation transformations[] = {
    {"silence before", before<zeros>, true},
    {"hiss before", before<quiet_hiss>},
    {"silence after", after<zeros>, true},
    {"hiss after", after<quiet_hiss>},
    {"silence inside", inside<zeros>, true},
    {"hiss inside", inside<quiet_hiss>},
    {"-24 dB", quieter<-24>},
    {"-40 dB", quieter<-40>},
    {"opposite phase",
     [](const Sound& music, Random&) {
       return spread(music, {1, -1});
     },
     true},
    {"partly cancelling",
     [](const Sound& music, Random&) {
       return spread(music, {-0.9F, 1});
     },
     true},
    {"one silent channel",
     [](const Sound& music, Random&) {
       return spread(music, {0, 1});
     },
     true},
    {"5.1",
     [](const Sound& music, Random&) {
       return spread(music, {0.5F, 0.5F, 0, 0, -0.5F, -0.5F});
     },
     true},
    {"DC offset", offset},
    {"44.1 kHz", resampled<44100>},
    {"48 kHz", resampled<48000>},
    {"all at once", all_at_once}};

}  // namespace

std::span<const AudioTransformation> audio_transformations() { return transformations; }

std::vector<float> hiss(std::size_t samples, double decibels, Random& random) {
  const double peak = std::sqrt(3.0) * std::pow(10, decibels / 20);
  Sound noise(samples);
  for (float& sample : noise) sample = static_cast<float>(random.uniform(-peak, peak));
  return noise;
}

}  // namespace neuma::test
