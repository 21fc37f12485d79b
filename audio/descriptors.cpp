#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/descriptors.h>
#include <neuma/audio/mel.h>
#include <neuma/base/denormals.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {
namespace {

constexpr std::size_t least_samples = 3 * beat::rate;

/// The first `columns` powers of each frame, scaled to a mean of 1.
Signals spectrogram(std::span<const float> samples, StftOptions options, std::size_t columns) {
  Stft stft(std::move(options));
  Signals power({stft.frames_in(samples.size()), columns});
  float* next = power.data();
  const auto keep = [&](std::span<const float> rows) {
    for (std::size_t i = 0; i < rows.size(); i += stft.columns()) {
      next = std::copy_n(&rows[i], columns, next);
    }
  };
  stft.push(samples, keep);
  stft.finish(keep);
  const float gain = 1 / std::max(mean(power), 1e-12F);
  return scaled(std::move(power), gain);
}

MelBands mel_bands_of(std::span<const float> samples) {
  StftOptions options = band_energies(mel_bands);
  options.window = hann_window(options.fft_size);
  options.hop = mel_hop;
  MelBands mel;
  mel.energy = transposed(spectrogram(samples, std::move(options), mel_bands));
  mel.level = logarithm(mel.energy, 1e-4F);
  mel.cepstrum = mixed(mel.level, cosine_basis(mel_bands, mel_bands));
  mel.onsets = pooled(positive_part(change(fourth_root(mel.energy), 2)), registers);
  return mel;
}

}  // namespace

void Descriptors::add_log(double value, double offset) { add(math::log(value + offset)); }

Descriptors descriptors_of(std::span<const float> samples) {
  if (samples.size() < least_samples) {
    std::vector<float> loop(least_samples);
    for (std::size_t i = 0; !samples.empty() && i < loop.size(); ++i) {
      loop[i] = samples[i % samples.size()];
    }
    return descriptors_of(loop);
  }
  const FlushDenormals flush;
  Descriptors out;
  {
    const MelBands mel = mel_bands_of(samples);
    describe_timbre(mel, out);
    describe_rhythm(mel, out);
  }
  describe_tonality(spectrogram(samples, {hann_window(fine_fft), fine_fft, fine_hop}, fine_bins),
                    out);
  return out;
}

}  // namespace neuma::audio
