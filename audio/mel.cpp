#include <neuma/audio/mel.h>
#include <neuma/audio/reader.h>
#include <neuma/audio/stft.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

double highest_of(const MelOptions& options) {
  return options.highest == 0 ? options.rate / 2.0 : options.highest;
}

Stft mel_stft(const MelOptions& options) {
  const double highest = highest_of(options);
  if (!(options.lowest >= 0 && options.lowest < highest && highest <= options.rate / 2.0)) {
    fail("expected mel bands that rise within 0 to ", options.rate / 2.0, " Hz, found ",
         options.lowest, " to ", highest);
  }
  if (options.fft_size < 2 || options.fft_size > largest_fft) {
    fail("expected an FFT of 2 to ", largest_fft, " samples, found ", options.fft_size);
  }
  if (options.bands < 1 || options.bands > options.fft_size) {
    fail("expected 1 to ", options.fft_size, " mel bands, found ", options.bands);
  }
  const auto corners =
      mel_frequencies(options.bands + 2, options.lowest, highest, MelScale::slaney);
  return Stft(
      {.window = hann_window(options.fft_size),
       .fft_size = options.fft_size,
       .hop = options.hop,
       .bands = triangular_bands(corners, options.rate, options.fft_size, Triangle::unit_area)});
}

/// `play` hands the signal to the sink that it is given.
std::vector<float> mel_of(FunctionRef<void(Sink)> play, const MelOptions& options) {
  Stft stft = mel_stft(options);
  std::vector<float> mel;
  const auto append = [&](std::span<const float> rows) {
    mel.insert(mel.end(), rows.begin(), rows.end());
  };
  const std::vector<float> silence(options.fft_size / 2);
  stft.push(silence, append);
  play([&](std::span<const float> samples) { stft.push(samples, append); });
  stft.push(silence, append);
  stft.finish(append);
  return mel;
}

}  // namespace

std::vector<float> mel_spectrogram(std::span<const float> samples, const MelOptions& options) {
  return mel_of([&](Sink sink) { sink(samples); }, options);
}

std::vector<float> mel_spectrogram(const std::string& path, const MelOptions& options) {
  Reader reader(path);
  return mel_of([&](Sink sink) { stream_mono(reader, options.rate, options.rate / 2.0, sink); },
                options);
}

void to_decibels(std::span<float> powers) {
  float largest = 0;
  for (const float power : powers) largest = std::max(largest, power);
  const float least = std::max(1e-10F, 1e-8F * largest);
  for (float& power : powers) power = std::max(power, least);
  kernels<SampleKernels>().compress(powers.data(), powers.size(), false, 1, 0);
  constexpr float ten_over_ln10 = 4.34294482F;
  for (float& power : powers) power *= ten_over_ln10;
}

std::vector<float> cosine_basis(std::size_t count, std::size_t size) {
  std::vector<float> basis(count * size);
  for (std::size_t k = 0; k < count; ++k) {
    const double scale = std::sqrt((k == 0 ? 1.0 : 2.0) / size);
    for (std::size_t n = 0; n < size; ++n) {
      basis[k * size + n] = static_cast<float>(scale * math::cos_pi(k * (n + 0.5) / size));
    }
  }
  return basis;
}

std::vector<float> mfcc(std::vector<float> mel, std::size_t bands, std::size_t count) {
  if (count < 1 || count > bands) fail("expected 1 to ", bands, " coefficients, found ", count);
  to_decibels(mel);
  const std::size_t frames = mel.size() / bands;
  std::vector<float> coefficients(frames * count);
  kernels<SampleKernels>().project(mel.data(), frames, cosine_basis(count, bands).data(), count,
                                   bands, coefficients.data());
  return coefficients;
}

}  // namespace neuma::audio
