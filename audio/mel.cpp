#include <neuma/audio/mel.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/spool.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

double highest_of(const MelOptions& options) {
  return options.highest == 0 ? options.rate / 2.0 : options.highest;
}

/// `play` hands the signal to the sink that it is given.
void compute_mel(FunctionRef<void(Sink)> play, const MelOptions& options, Sink sink) {
  Stft stft(options.stft());
  const std::vector<float> silence(options.fft_size / 2);
  stft.push(silence, sink);
  play([&](std::span<const float> samples) { stft.push(samples, sink); });
  stft.push(silence, sink);
  stft.finish(sink);
}

float largest_of(std::span<const float> powers) {
  return kernels<SampleKernels>().measure(powers.data(), powers.size()).peak;
}

/// `basis` is [count, bands].
std::vector<float> cepstra(std::vector<float> mel, float largest, std::span<const float> basis,
                           std::size_t bands) {
  to_decibels(mel, largest);
  const std::size_t frames = mel.size() / bands;
  const std::size_t count = basis.size() / bands;
  std::vector<float> coefficients(frames * count);
  kernels<SampleKernels>().project(mel.data(), frames, basis.data(), count, bands,
                                   coefficients.data());
  return coefficients;
}

void check_count(std::size_t count, std::size_t bands) {
  if (count < 1 || count > bands) fail("expected 1 to ", bands, " coefficients, found ", count);
}

}  // namespace

void MelOptions::check(std::size_t coefficients) const {
  const double top = highest_of(*this);
  if (!(lowest >= 0 && lowest < top && top <= rate / 2.0)) {
    fail("expected mel bands that rise within 0 to ", rate / 2.0, " Hz, found ", lowest, " to ",
         top);
  }
  if (fft_size < 2 || fft_size > largest_fft) {
    fail("expected an FFT of 2 to ", largest_fft, " samples, found ", fft_size);
  }
  if (bands < 1 || bands > fft_size) fail("expected 1 to ", fft_size, " mel bands, found ", bands);
  check_count(coefficients, bands);
}

StftOptions MelOptions::stft() const {
  check();
  const auto corners = mel_frequencies(bands + 2, lowest, highest_of(*this), MelScale::slaney);
  return {hann_window(fft_size), fft_size, hop, Keep::power,
          triangular_bands(corners, rate, fft_size, Triangle::unit_area)};
}

std::vector<float> mel_spectrogram(std::span<const float> samples, const MelOptions& options) {
  std::vector<float> mel;
  compute_mel(
      [&](Sink take) { take(samples); }, options,
      [&](std::span<const float> rows) { mel.insert(mel.end(), rows.begin(), rows.end()); });
  return mel;
}

void stream_mel(Reader&& reader, const MelOptions& options, Sink sink) {
  compute_mel([&](Sink take) { stream_mono(reader, options.rate, options.rate / 2.0, take); },
              options, sink);
}

void to_decibels(std::span<float> powers, float largest) {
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
  check_count(count, bands);
  const float largest = largest_of(mel);
  return cepstra(std::move(mel), largest, cosine_basis(count, bands), bands);
}

void stream_mfcc(Reader&& reader, const MelOptions& options, std::size_t count, Sink sink) {
  options.check(count);
  Spool mel(options.bands);
  float largest = 0;
  stream_mel(std::move(reader), options, [&](std::span<const float> rows) {
    largest = std::max(largest, largest_of(rows));
    mel.add(rows);
  });
  const std::vector<float> basis = cosine_basis(count, options.bands);
  mel.drain([&](std::span<const float> rows) {
    sink(cepstra({rows.begin(), rows.end()}, largest, basis, options.bands));
  });
}

}  // namespace neuma::audio
