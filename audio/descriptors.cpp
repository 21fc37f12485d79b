#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/descriptors.h>
#include <neuma/audio/mel.h>
#include <neuma/base/denormals.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {
namespace {

constexpr std::size_t least_samples = 3 * beat::rate;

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

MelBands mel_bands_of(Row samples) {
  const Signals by_frame = spectra_of(samples, tables().mel.tables(), mel_hop);
  Signals energy = scaled(transposed(by_frame), gain_to_unit_mean(by_frame));
  Signals level = logarithm(energy, 1e-4F);
  Signals cepstrum = mixed(level, tables().cosines);
  Signals onsets = pooled(positive_part(change(fourth_root(energy), 2)), registers);
  return {std::move(energy), std::move(level), std::move(cepstrum), std::move(onsets)};
}

Signals fine_power_of(Row samples) {
  SpectrumTables lower_bins = tables().fine.tables();
  lower_bins.columns = fine_bins;
  return spectra_of(samples, lower_bins, fine_hop);
}

}  // namespace

void Descriptors::add_log(double value, double offset) { add(math::log(value + offset)); }

Descriptors descriptors_of(std::span<const float> samples) {
  if (samples.size() < least_samples) {
    std::vector<float> loop(least_samples);
    for (std::size_t i = 0; !samples.empty() && i < loop.size(); i += samples.size())
      std::copy_n(samples.data(), std::min(samples.size(), loop.size() - i), &loop[i]);
    return descriptors_of(loop);
  }
  const FlushDenormals flush;
  Descriptors out;
  {
    const MelBands mel = mel_bands_of(samples);
    describe_timbre(mel, out);
    describe_rhythm(mel, out);
  }
  describe_tonality(fine_power_of(samples), out);
  return out;
}

}  // namespace neuma::audio
