#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/descriptors.h>
#include <neuma/audio/mel.h>
#include <neuma/audio/signal_kernels.h>
#include <neuma/base/denormals.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>

#include <algorithm>
#include <utility>

namespace neuma::audio {
namespace {

constexpr std::size_t least_samples = 3 * beat::rate;
/// No band or bin counts as weaker than this share of their mean power. Else what a recording lacks
/// would be filled by its rounding noise, which depends on its gain.
constexpr float least_power = 1e-4F;

/// What is the same for every call.
struct Tables {
  Stft mel, fine;
  std::vector<float> cosines;
};

const Tables& tables() {
  static const Tables all = [] {
    StftOptions mel = band_energies(mel_bands);
    mel.window = hann_window(mel.fft_size);
    return Tables{Stft(std::move(mel)), Stft({hann_window(fine_fft), fine_fft, fine_hop}),
                  cosine_basis(mel_bands, mel_bands)};
  }();
  return all;
}

/// Each band keeps the share of its width that lies below `hertz`.
void low_pass_bands(Signals& energy, double hertz) {
  const auto corners = mel_frequencies(mel_bands + 2, lowest_band, highest_band, MelScale::htk);
  for (std::size_t b = 0; b < mel_bands; ++b) {
    const double share = std::clamp((hertz - corners[b]) / (corners[b + 2] - corners[b]), 0.0, 1.0);
    for (float& value : energy.row(b)) value *= static_cast<float>(share);
  }
}

/// Gives each band a new gain every 23 ms. Their spread is what Vorbis at 16 kbit/s causes.
void add_flutter(Signals& energy) {
  Random random(1);
  const auto next_gain = [&] { return static_cast<float>(random.uniform(0.45, 1.55)); };
  for (std::size_t b = 0; b < mel_bands; ++b) {
    float gain = next_gain();
    for (std::size_t t = 0; t + 1 < energy.columns(); t += 2) {
      const float before = std::exchange(gain, next_gain());
      energy(b, t) *= before;
      energy(b, t + 1) *= (before + gain) / 2;
    }
  }
}

void raise_to(Signals& x, float floor) {
  kernels<SignalKernels>().at_least(x.data(), x.data(), floor, x.size());
}

MelBands mel_bands_of(Row samples, const DescriptorOptions& options) {
  const Signals by_frame = spectra_of(samples, tables().mel.tables(), mel_hop);
  Signals energy = scaled(transposed(by_frame), gain_to_unit_mean(by_frame));
  if (options.low_pass > 0) low_pass_bands(energy, options.low_pass);
  if (options.flutters) add_flutter(energy);
  if (options.version > 1) raise_to(energy, least_power);
  Signals level = logarithm(energy, 1e-4F);
  Signals cepstrum = mixed(level, tables().cosines);
  Signals onsets = pooled(positive_part(change(fourth_root(energy), 2)), registers);
  return {std::move(energy), std::move(level), std::move(cepstrum), std::move(onsets)};
}

Signals fine_power_of(Row samples, const DescriptorOptions& options) {
  SpectrumTables lower_bins = tables().fine.tables();
  lower_bins.columns = fine_bins;
  Signals power = spectra_of(samples, lower_bins, fine_hop);
  const auto kept = static_cast<std::size_t>(options.low_pass * fine_fft / beat::rate);
  for (std::size_t t = 0; kept > 0 && kept < fine_bins && t < power.rows(); ++t)
    std::ranges::fill(power.row(t).subspan(kept), 0.0F);
  if (options.version > 1) raise_to(power, least_power * mean(power));
  return power;
}

}  // namespace

void Descriptors::add_log(double value, double offset) { add(math::log(value + offset)); }

Descriptors descriptors_of(std::span<const float> samples, const DescriptorOptions& options) {
  if (samples.size() < least_samples) {
    std::vector<float> loop(least_samples);
    for (std::size_t i = 0; !samples.empty() && i < loop.size(); i += samples.size())
      std::copy_n(samples.data(), std::min(samples.size(), loop.size() - i), &loop[i]);
    return descriptors_of(loop, options);
  }
  const FlushDenormals flush;
  Descriptors out;
  {
    const MelBands mel = mel_bands_of(samples, options);
    describe_timbre(mel, out);
    describe_rhythm(mel, out);
  }
  const Signals peaks = describe_tonality(fine_power_of(samples, options), out);
  if (options.version > 1) describe_chords(peaks, out);
  return out;
}

}  // namespace neuma::audio
