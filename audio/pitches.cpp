#include <neuma/audio/pitches.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

constexpr int pitch_rate = 7350;
constexpr std::size_t pitch_fft = 2048, tuning_frames = 128;
constexpr double bin_hertz = double{pitch_rate} / pitch_fft;
constexpr std::size_t first_peak_bin = 10, last_peak_bin = 890;  // 36 to 3,200 Hz

}  // namespace

PitchTracker::PitchTracker(int rate)
    : resampler_(rate, pitch_rate, last_peak_bin * bin_hertz, Resampler::Aliases::above_highest),
      stft_({hann_window(pitch_fft, 4.0 / pitch_fft), pitch_fft, pitch_fft / 2, Keep::magnitude}),
      sums_(stft_.columns() + 1) {}

void PitchTracker::push(std::span<const float> samples, FrameSink sink) {
  resampler_.push(samples, [&](std::span<const float> slow) {
    stft_.push(slow, [&](std::span<const float> spectra) { add_frames(spectra, sink); });
  });
}

void PitchTracker::finish(FrameSink sink) {
  const auto take = [&](std::span<const float> spectra) { add_frames(spectra, sink); };
  resampler_.finish([&](std::span<const float> slow) { stft_.push(slow, take); });
  stft_.finish(take);
  hand_over(sink);
}

void PitchTracker::add_frames(std::span<const float> spectra, FrameSink sink) {
  for (std::size_t at = 0; at < spectra.size(); at += stft_.columns()) {
    find_peaks(spectra.subspan(at, stft_.columns()));
    if (waiting_.size() == tuning_frames) hand_over(sink);
  }
}

void PitchTracker::find_peaks(std::span<const float> magnitudes) {
  constexpr float faintest = 1e-6F;
  const std::span<const float> m = magnitudes;
  for (std::size_t k = 0; k < m.size(); ++k) sums_[k + 1] = sums_[k] + m[k];
  const float largest = *std::max_element(&m[first_peak_bin], &m[last_peak_bin]);
  float level = 0;
  for (std::size_t k = first_peak_bin; k < last_peak_bin; ++k) {
    if (m[k] <= m[k - 1] || m[k] < m[k + 1]) continue;
    const std::size_t reach = std::max<std::size_t>(k / 8, 14);  // Two semitones, or 50 Hz.
    const std::size_t from = std::max(k, reach + 4) - reach, to = k + reach + 1;
    const double mean = (sums_[to] - sums_[from]) / static_cast<double>(to - from);
    const double floor = 1.1 * mean + 0.003 * largest + faintest;
    if (m[k] <= floor) continue;
    // Under a Hann window, this is exact for a steady sinusoid.
    const double bin = k + 2.0 * (m[k + 1] - m[k - 1]) / (m[k - 1] + 2 * m[k] + m[k + 1]);
    const double pitch = 69 + 12 / math::ln2 * math::log(bin * bin_hertz / 440);
    peaks_.push_back({static_cast<float>(pitch), static_cast<float>(math::log(m[k] / floor)),
                      static_cast<float>(math::cos_pi(2 * pitch)),
                      static_cast<float>(math::sin_pi(2 * pitch))});
    level += m[k];
  }
  waiting_.emplace_back(peaks_.size(), level);
}

void PitchTracker::hand_over(FrameSink sink) {
  cosines_ /= 2;
  sines_ /= 2;
  for (const Peak& peak : peaks_) {
    cosines_ += peak.weight * peak.weight * peak.cosine;
    sines_ += peak.weight * peak.weight * peak.sine;
  }
  // The angle is sought to the cent, within half a semitone of the tuning so far.
  double now = tuning(), length = 0;
  for (int cents = -50; cents < 50; ++cents) {
    const double t = tuning() + cents / 100.0;
    const double along = cosines_ * math::cos_pi(2 * t) + sines_ * math::sin_pi(2 * t);
    if (along <= length) continue;
    length = along;
    now = t;
  }
  tunings_ += length * now;
  weights_ += length;

  const auto cosine = static_cast<float>(math::cos_pi(2 * now));
  const auto sine = static_cast<float>(math::sin_pi(2 * now));
  std::size_t next = 0;
  for (const auto& [end, level] : waiting_) {
    PitchFrame frame{.level = level};
    for (; next < end; ++next) {
      const Peak& peak = peaks_[next];
      const float fit = peak.cosine * cosine + peak.sine * sine;
      const long semitone = std::lround(peak.pitch - now) - PitchFrame::lowest;
      if (semitone >= 0 && semitone < PitchFrame::count)
        frame.salience[semitone] += peak.weight * std::max(1 + fit, 0.0F) / 2;
      frame.weight += peak.weight * peak.weight;
      frame.in_tune += peak.weight * peak.weight * fit;
    }
    sink(frame);
  }
  waiting_.clear();
  peaks_.clear();
}

}  // namespace neuma::audio
