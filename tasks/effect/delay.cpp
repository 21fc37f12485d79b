// A whitened cross-correlation at a low rate finds the delay roughly (Knapp and Carter, "The
// Generalized Correlation Method for Estimation of Time Delay"). Around that, averaged spectra give
// the effect's best linear impulse response, h = inverse FFT of Sxy / Sxx.
#include <neuma/audio/resampler.h>
#include <neuma/audio/stft.h>
#include <neuma/tasks/effect/delay.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>

namespace neuma::effect {
namespace {

using Signal = std::span<const float>;
using Spectrum = std::vector<std::complex<double>>;

/// The signal of a spectrum, up to a factor, with time 0 in the middle. The Hartley transform,
/// which is a spectrum's real part less its imaginary part, is its own inverse.
std::vector<float> centred_signal(const Spectrum& spectrum) {
  const std::size_t half = spectrum.size() - 1, size = 2 * half;
  std::vector<float> values(size);
  for (std::size_t k = 0; k <= half; ++k) {
    values[(size - k) % size] = static_cast<float>(spectrum[k].real() + spectrum[k].imag());
    values[k] = static_cast<float>(spectrum[k].real() - spectrum[k].imag());
  }
  const std::vector<float> bins = audio::Fft(size).transform(values);
  for (std::size_t n = 0; n <= half; ++n) {
    values[half - n] = bins[2 * n] + bins[2 * n + 1];
    values[(half + n) % size] = bins[2 * n] - bins[2 * n + 1];
  }
  return values;
}

std::size_t place_of_peak(Signal x) {
  return std::ranges::max_element(x, {}, [](float v) { return std::abs(v); }) - x.begin();
}

/// Sums of Y conj(X), |X|^2 and |Y|^2 over frames.
struct CrossSpectrum {
  Spectrum xy;
  std::vector<double> xx, yy;

  explicit CrossSpectrum(std::size_t size) : xy(size / 2 + 1), xx(xy.size()), yy(xy.size()) {}

  void add(Signal x, Signal y) {
    for (std::size_t k = 0; k < xy.size(); ++k) {
      const double a = x[2 * k], b = x[2 * k + 1], c = y[2 * k], d = y[2 * k + 1];
      xy[k] += std::complex(a * c + b * d, a * d - b * c);
      xx[k] += a * a + b * b;
      yy[k] += c * c + d * d;
    }
  }
  /// The cross-correlation, with each frequency weighted by how well the two agree there.
  Spectrum whitened() const {
    Spectrum result = xy;
    for (std::size_t k = 0; k < xy.size(); ++k) result[k] /= std::sqrt(xx[k] * yy[k]) + 1e-30;
    return result;
  }
  /// Frequencies that x hardly has are left out.
  Spectrum response() const {
    double floor = 1e-30;
    for (const double power : xx) floor += 1e-4 * power / static_cast<double>(xx.size());
    Spectrum result = xy;
    for (std::size_t k = 0; k < xy.size(); ++k) result[k] /= xx[k] + floor;
    return result;
  }
};

/// What two signals have in common, once y is `delay` samples earlier.
struct Overlap {
  Signal x, y;

  Overlap(Signal first, Signal second, std::int64_t delay = 0)
      : x(first.subspan(std::clamp<std::int64_t>(-delay, 0, std::ssize(first)))),
        y(second.subspan(std::clamp<std::int64_t>(delay, 0, std::ssize(second)))) {
    x = x.first(std::min(x.size(), y.size()));
    y = y.first(x.size());
  }
  Overlap half(std::size_t n) const {
    const std::size_t size = x.size() / 2;
    return {x.subspan(n * size, size), y.subspan(n * size, size)};
  }
  /// Over up to 512 frames of about a sixth of a second.
  CrossSpectrum spectrum(int rate) const {
    const std::size_t frame = std::bit_ceil<std::size_t>(std::max(rate / 8, 1024));
    audio::Stft stft({audio::hann_window(frame), frame, std::max(frame / 4, x.size() / 512),
                      audio::Keep::complex});
    const std::size_t columns = stft.columns(), size = stft.frames_in(x.size()) * columns;
    std::vector<float> of_x(size), of_y(size);
    stft.transform(x, of_x);
    stft.transform(y, of_y);
    CrossSpectrum sums(frame);
    for (std::size_t i = 0; i < size; i += columns)
      sums.add({&of_x[i], columns}, {&of_y[i], columns});
    return sums;
  }
};

std::int64_t lag_of_peak(Signal centred) {
  return static_cast<std::int64_t>(place_of_peak(centred)) - std::ssize(centred) / 2;
}

/// Within a millisecond or so. It compares the first 43 s of sound in each.
std::int64_t rough_delay(Signal x, Signal y, int rate) {
  constexpr int low_rate = 3000;
  constexpr std::size_t longest = 1 << 17, fade = 64;
  std::int64_t delay = 0;
  const auto opening = [&](Signal all, int sign) {
    const float loud = std::abs(all[place_of_peak(all)]) / 30;
    const auto start =
        std::ranges::find_if(all, [&](float v) { return std::abs(v) >= loud; }) - all.begin();
    delay += sign * start;
    all = all.subspan(start);
    all = all.first(std::min(all.size(), longest * rate / low_rate));
    std::vector<float> low = audio::resample(all, rate, low_rate);
    // Once whitened, two cut ends would match each other.
    for (std::size_t t = 0; t < std::min(fade, low.size()); ++t) {
      low[t] *= static_cast<float>(t) / fade;
      low[low.size() - 1 - t] *= static_cast<float>(t) / fade;
    }
    return low;
  };
  const std::vector<float> a = opening(x, -1), b = opening(y, 1);
  const std::size_t size = 2 * std::bit_ceil(std::max(a.size(), b.size()));
  const audio::Fft fft(size);
  CrossSpectrum sums(size);
  sums.add(fft.transform(a), fft.transform(b));
  return delay + lag_of_peak(centred_signal(sums.whitened())) * rate / low_rate;
}

/// Whether the peak stands out from the root mean square of the lags around it.
bool has_clear_peak(Signal correlation) {
  const std::size_t peak = place_of_peak(correlation), size = correlation.size();
  double sum = 0, count = 0;
  for (std::size_t n = size / 4; n < 3 * size / 4; ++n) {
    if (n + size / 128 > peak && n < peak + size / 32) continue;
    sum += correlation[n] * correlation[n];
    ++count;
  }
  return std::abs(correlation[peak]) > 8 * std::sqrt(sum / count);
}

/// The foot of the first lobe that reaches a fifth of the peak, and stands out from the ripple
/// before.
std::size_t onset_of(Signal h, std::size_t peak, std::size_t reach) {
  const float top = std::abs(h[peak]);
  std::size_t n = peak - std::min(peak, reach);
  const Signal before = h.first(n).last(std::min(n, 2 * reach));
  const float ripple = before.empty() ? 0 : std::abs(before[place_of_peak(before)]);
  while (std::abs(h[n]) < std::clamp(2 * ripple, top / 5, top / 2)) ++n;
  while (n > 0 && std::abs(h[n]) > top / 50 && h[n] * h[n - 1] > 0 &&
         std::abs(h[n - 1]) < std::abs(h[n]))
    --n;
  return n;
}

std::int64_t drift_of(const Overlap& both, int rate) {
  const Spectrum early = both.half(0).spectrum(rate).whitened();
  Spectrum change = both.half(1).spectrum(rate).whitened();
  for (std::size_t k = 0; k < change.size(); ++k) change[k] *= std::conj(early[k]);
  const std::vector<float> correlation = centred_signal(change);
  return has_clear_peak(correlation) ? lag_of_peak(correlation) : 0;
}

}  // namespace

std::optional<Delay> find_delay(Signal clean, Signal processed, int rate) {
  const std::int64_t rough = rough_delay(clean, processed, rate);
  const Overlap both(clean, processed, rough);
  const CrossSpectrum sums = both.spectrum(rate);
  const std::vector<float> correlation = centred_signal(sums.whitened());
  if (!has_clear_peak(correlation)) return {};

  const std::vector<float> h = centred_signal(sums.response());
  const std::size_t reach = std::max(rate / 1000, 8), centre = place_of_peak(correlation);
  const std::size_t first = centre - std::min(centre, reach);
  const std::size_t peak =
      first + place_of_peak(Signal(h).subspan(first, std::min(2 * reach, h.size() - first)));
  const auto lag_at = [&](std::size_t n) {
    return rough + static_cast<std::int64_t>(n) - std::ssize(h) / 2;
  };
  // A response is blurred by what the clean sound lacks, so a pair that is aligned seems to lead.
  const std::int64_t delay = lag_at(onset_of(h, peak, reach)) - 2;
  const bool is_aligned = lag_at(peak) >= 0 && delay <= 2 && delay >= -std::max(rate / 4000, 4);
  return Delay{is_aligned ? 0 : delay, drift_of(both, rate)};
}

std::optional<Match> find_match(Signal x, Signal y, int rate) {
  const std::int64_t rough = rough_delay(x, y, rate);
  const CrossSpectrum sums = Overlap(x, y, rough).spectrum(rate);
  if (!has_clear_peak(centred_signal(sums.whitened()))) return {};
  const std::vector<float> correlation = centred_signal(sums.xy);
  return Match{rough + lag_of_peak(correlation), correlation[place_of_peak(correlation)] < 0};
}

}  // namespace neuma::effect
