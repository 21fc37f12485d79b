// Rhythm: the tempo, the pattern measured in beats, and coarse rates of pulsing. Only the tempo
// itself moves much when a record is played a little faster.
#include <neuma/audio/descriptors.h>
#include <neuma/audio/fft.h>
#include <neuma/audio/stream.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

constexpr double frame_rate = static_cast<double>(beat::rate) / mel_hop;
constexpr std::size_t fft_size = 4096;  // Holds 36 s and all the lags.
constexpr std::size_t lags = 900;       // 10 s

// A little over an octave, so that every pulse has a place, and the fastest breakbeats their own.
constexpr double slowest_tempo = 90, tempo_octaves = 1.08;

/// The mean of each channel's spectrum below 0.25 Hz, and in half octaves from there to 43 Hz.
Signals by_rate(const Signals& spectra) {
  constexpr std::size_t rates = 16;
  Signals means({spectra.rows(), rates});
  std::size_t first = 1;
  for (std::size_t j = 0; j < rates; ++j) {
    const double edge = std::ceil(0.25 * math::pow(2, j / 2.0) * fft_size / frame_rate);
    const std::size_t last = std::min(static_cast<std::size_t>(edge), spectra.columns());
    for (std::size_t c = 0; c < spectra.rows(); ++c) {
      means(c, j) = mean(spectra.row(c).subspan(first, last - first));
    }
    first = last;
  }
  return means;
}

/// How far each register's modulation gathers in sharp lines, as a machine's does, and not in
/// humps, as players' does.
void add_sharpness(Signals spectra, Descriptors& out) {
  const Signals powers = pooled(by_rate(spectra), registers);
  const Signals sizes = pooled(by_rate(squared(fourth_root(std::move(spectra)))), registers);
  out.add(difference(logarithm(squared(sizes), 1e-4F), logarithm(powers, 1e-4F)));
  out.end_group("rhythm: steadiness");
}

/// How fast the spectrum changes, from its overall level to its finest ripples.
void add_modulation(const MelBands& mel, const FftTables& fft, Descriptors& out) {
  constexpr std::size_t ripples[] = {0, 1, 2, 4, 8, 16, 32, 64};
  const Signals spectra = power_spectra(centred(mel.cepstrum), fft);
  out.add(logarithm(pooled(by_rate(spectra), ripples), 1e-4F));
  out.end_group("rhythm: rates of change");
}

/// Finds the tempo whose beats, halves, quarters and bars best meet the peaks of the onsets'
/// autocorrelation. Returns the frames in a beat.
double add_tempo(Row correlation, Descriptors& out) {
  constexpr int candidates = 300;
  const auto period_at = [](double octaves) {
    return 60 * frame_rate / (slowest_tempo * math::pow(2, octaves));
  };
  std::vector<float> fits(candidates);
  for (int i = 0; i < candidates; ++i) {
    const double period = period_at(tempo_octaves * i / candidates);
    fits[i] = interpolate(correlation, period / 4) / 2;
    for (const double beats : {0.5, 1., 2., 4., 8.})
      fits[i] += interpolate(correlation, period * beats);
  }
  const std::size_t best = std::ranges::max_element(fits) - fits.begin();
  const double octaves = tempo_octaves * best / candidates;

  // Ten overlapping ranges of tempo, each 8% to either side, answer as strongly as the pulse is
  // clear.
  for (int i = 0; i < 10; ++i) {
    const double distance = (octaves - tempo_octaves * i / 9) * math::ln2 / 0.08;
    out.add(math::exp(-distance * distance / 2) * std::max(fits[best], 0.0F));
  }
  out.end_group("rhythm: range of tempo");
  out.add(octaves);
  out.add(fits[best]);
  out.add(fits[best] - mean(fits));
  out.end_group("rhythm: tempo and its clarity");
  return period_at(octaves);
}

/// How alike each register is to itself some beats later.
void add_pattern(const Signals& correlations, double period, std::initializer_list<double> beats,
                 const char* name, Descriptors& out) {
  for (std::size_t r = 0; r < correlations.rows(); ++r) {
    const Row correlation = correlations.row(r);
    for (const double later : beats) {
      out.add(interpolate(correlation, period * later) / (correlation[0] + 1e-3F));
    }
  }
  out.end_group(name);
}

/// The best repetition in each half octave of delay, from 60 ms to 7 s. It needs no tempo.
void add_repetition(const Signals& correlations, Descriptors& out) {
  for (std::size_t r = 0; r < correlations.rows(); ++r) {
    const float* correlation = correlations.row(r).data();
    for (int i = 0; i < 14; ++i) {
      const double lag = 5 * math::pow(2, i / 2.0) + 1e-6;
      out.add(*std::max_element(correlation + static_cast<int>(lag),
                                correlation + static_cast<int>(1.42 * lag) + 1));
    }
  }
  out.end_group("rhythm: repetition");
}

}  // namespace

void describe_rhythm(const MelBands& mel, Descriptors& out) {
  static const Fft plan(fft_size);
  const FftTables fft = plan.tables();
  Signals spectra = power_spectra(centred(mel.level), fft);
  const Signals levels =
      autocorrelation(pooled(spectra, registers), fft, mel.level.columns(), lags);
  add_sharpness(std::move(spectra), out);
  add_modulation(mel, fft, out);

  const Signals onsets = autocorrelation(power_spectra(standardized(mel.onsets), fft), fft,
                                         mel.onsets.columns(), lags);
  const double period = add_tempo(mean_channel(onsets), out);
  add_pattern(onsets, period, {0.125, 0.25, 1 / 3., 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 3, 4, 8},
              "rhythm: pattern of onsets", out);
  add_pattern(levels, period, {0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 8}, "rhythm: pattern of levels",
              out);
  add_repetition(onsets, out);
}

}  // namespace neuma::audio
