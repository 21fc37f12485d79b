// Tonality: the fine structure of the spectrum, which is what remains of its logarithm when the
// envelope is taken away. Notes leave ridges in it; drums and noise leave none.
#include <neuma/audio/descriptors.h>
#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/stream.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

constexpr std::size_t octaves[] = {3, 12, 24, 48, 96, 192, 384, fine_bins - 6};  // In bins.
constexpr std::size_t octave_count = std::size(octaves) - 1;

/// [frames, bins]: each level less the mean of the 11 around it. The top five bins stay zero.
Signals fine_structure(const Signals& power) {
  constexpr std::size_t reach = 5;
  Signals fine = logarithm(power, 1e-4F);
  std::vector<float> padded(reach + fine_bins);
  for (std::size_t t = 0; t < fine.rows(); ++t) {
    const std::span<float> row = fine.row(t);
    std::reverse_copy(row.begin(), row.begin() + reach, padded.begin());
    std::copy(row.begin(), row.end(), padded.begin() + reach);
    kernels<SignalKernels>().subtract_neighbours(row.data(), &padded[reach], reach,
                                                 fine_bins - reach);
    std::fill(row.end() - reach, row.end(), 0.0F);
  }
  return fine;
}

/// [octaves, frames - lag]: the mean over an octave's bins k of x[t][k] y[t + lag][k + shift].
Signals likeness(const Signals& x, const Signals& y, std::size_t lag, int shift = 0) {
  const auto dot = kernels<SignalKernels>().dot;
  Signals result({octave_count, x.rows() - lag});
  for (std::size_t t = 0; t < result.columns(); ++t) {
    for (std::size_t o = 0; o < octave_count; ++o) {
      const std::size_t bins = octaves[o + 1] - octaves[o];
      result(o, t) = dot(&x.row(t)[octaves[o]], &y.row(t + lag)[octaves[o]] + shift, bins) / bins;
    }
  }
  return result;
}

/// Turns products of frames `lag` apart into correlations.
Signals normalized(Signals products, const Signals& variance, std::size_t lag) {
  for (std::size_t o = 0; o < octave_count; ++o) {
    for (std::size_t t = 0; t < products.columns(); ++t) {
      products(o, t) /= std::sqrt((variance(o, t) + 0.01F) * (variance(o, t + lag) + 0.01F));
    }
  }
  return products;
}

void add_mean_and_deviation(const Signals& x, Descriptors& out) {
  for (std::size_t c = 0; c < x.rows(); ++c) {
    out.add(mean(x.row(c)));
    out.add(deviation(x.row(c)));
  }
}

/// How deep the ridges are in each octave, and how well they last from 23 ms to 1.5 s.
void add_sustain(const Signals& fine, const Signals& variance, Descriptors& out) {
  add_mean_and_deviation(logarithm(variance, 0.01F), out);
  for (const std::size_t lag : {1, 2, 4, 8}) {
    add_mean_and_deviation(normalized(likeness(fine, fine, lag), variance, lag), out);
  }
  out.end_group("tonality: short notes");

  const Signals cubes = likeness(product(fine, fine), fine, 0);
  const Signals later[] = {likeness(fine, fine, 6), likeness(fine, fine, 16),
                           likeness(fine, fine, 32), likeness(fine, fine, 64)};
  for (std::size_t o = 0; o < octave_count; ++o) {
    const float power = mean(variance.row(o)) + 1e-3F;
    out.add(mean(cubes.row(o)) / (power * std::sqrt(power)));  // Peaks, or notches?
    for (const Signals& products : later) out.add(mean(products.row(o)) / power);
  }
  out.end_group("tonality: held notes");
}

/// Ridges that slide up or down, as a voice's do: how much, how steadily, and whether in
/// neighbouring octaves at once.
void add_glides(const Signals& fine, const Signals& variance, Descriptors& out) {
  for (const std::size_t lag : {1, 2}) {
    const Signals rise = normalized(
        difference(likeness(fine, fine, lag, 1), likeness(fine, fine, lag, -1)), variance, lag);
    const Signals z = standardized(rise);
    for (std::size_t o = 0; o < octave_count; ++o) {
      out.add_log(deviation(rise.row(o)), 1e-3);
      out.add(mean_product(z.row(o), z.row(o).subspan(2)));
      if (o > 0) out.add(mean_product(z.row(o), z.row(o - 1)));
    }
  }
  out.end_group("tonality: glides");
}

/// Whether the same notes come back, as a loop's do: the best likeness in each octave of delay,
/// from 0.14 to 9 s, for four ranges of frequency.
void add_recurrence(const Signals& fine, Descriptors& out) {
  constexpr std::size_t ranges[] = {3, 24, 96, 256, 512};
  constexpr std::size_t fft_size = 2048;  // Holds 30 s and all the lags.
  Signals spectra({std::size(ranges) - 1, fft_size / 2 + 1});
  for (std::size_t r = 0; r < spectra.rows(); ++r) {
    const Signals bins = centred(transposed(fine, ranges[r], ranges[r + 1]));
    const Signals spectrum = mean_channel(power_spectra(bins, fft_size));
    std::ranges::copy(spectrum.row(0), spectra.row(r).begin());
  }
  const Signals correlations = autocorrelation(spectra, fine.rows(), 400);
  for (std::size_t r = 0; r < correlations.rows(); ++r) {
    const float* correlation = correlations.row(r).data();
    for (const int lag : {6, 12, 25, 50, 100, 200}) {
      out.add(*std::max_element(correlation + lag, correlation + 2 * lag) /
              (correlation[0] + 1e-6F));
    }
  }
  out.end_group("tonality: recurring notes");
}

/// Harmony, in any key: the Fourier series of the peaks around the circle of pitch classes. Term 5
/// is large for a diatonic scale, 3 for triads, 12 for notes that keep to the semitones. Each term
/// gives its size in a frame, the size of its mean, and how much it changes.
void add_harmony(Signals power, Signals fine, Descriptors& out) {
  constexpr int terms[] = {0, 1, 2, 3, 4, 5, 6, 7, 12, 24};
  constexpr std::size_t lowest = 10, bins = 340, lag = 16;  // 108 Hz to 3.8 kHz
  Signals basis({2 * std::size(terms), bins});
  for (std::size_t k = 0; k < bins; ++k) {
    const double pitch = math::log(static_cast<double>(lowest + k)) / math::ln2;
    for (std::size_t n = 0; n < std::size(terms); ++n) {
      basis(2 * n, k) = static_cast<float>(math::cos_pi(2 * terms[n] * pitch));
      basis(2 * n + 1, k) = static_cast<float>(math::sin_pi(2 * terms[n] * pitch));
    }
  }
  const Signals peaks = product(positive_part(std::move(fine)), fourth_root(std::move(power)));
  Signals series = mixed(transposed(peaks, lowest, lowest + bins), basis);
  for (std::size_t t = 0; t < series.columns(); ++t) {
    const float total = series(0, t) + 1e-6F;
    for (std::size_t n = 0; n < series.rows(); ++n) series(n, t) /= total;
  }

  const auto size = [](float re, float im) { return std::sqrt(re * re + im * im); };
  const auto mean_size = [&](const Signals& z, std::size_t n) {
    double total = 0;
    for (std::size_t t = 0; t < z.columns(); ++t) total += size(z(2 * n, t), z(2 * n + 1, t));
    return total / z.columns();
  };
  const Signals changes = change(series, lag);
  for (std::size_t n = 1; n < std::size(terms); ++n) {
    out.add(mean_size(series, n));
    out.add(size(mean(series.row(2 * n)), mean(series.row(2 * n + 1))));
    out.add(mean_size(changes, n));
  }
  out.end_group("tonality: harmony");
}

}  // namespace

void describe_tonality(Signals power, Descriptors& out) {
  Signals fine = fine_structure(power);
  const Signals variance = likeness(fine, fine, 0);
  add_sustain(fine, variance, out);
  add_glides(fine, variance, out);
  add_recurrence(fine, out);
  add_harmony(std::move(power), std::move(fine), out);
}

}  // namespace neuma::audio
