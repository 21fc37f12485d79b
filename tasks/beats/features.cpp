#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/beats/features.h>
#include <neuma/tasks/beats/harmony.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace neuma::beats {
namespace {

constexpr std::size_t frame_hop = sample_rate / frame_rate, change_reach = 8;
constexpr std::size_t mel_window = 1024, pitch_window = 6144, pitch_fft = 8192;
static_assert(level_reach + change_reach <= feature_reach);

const audio::StftOptions& mel_options() {
  static const audio::StftOptions options = {
      audio::hann_window(mel_window), mel_window, frame_hop, audio::Keep::power,
      audio::triangular_bands(
          audio::mel_frequencies(bands + 2, 30, highest_hertz, audio::MelScale::htk), sample_rate,
          mel_window, audio::Triangle::unit_height)};
  return options;
}

const audio::StftOptions& pitch_options() {
  static const audio::StftOptions options = [] {
    std::vector<double> corners(semitones + 2);
    for (std::size_t n = 0; n < corners.size(); ++n)
      corners[n] = 55 * math::pow(2, (static_cast<double>(n) - 1) / 12);
    // With this gain, a tone has the same power in both parts.
    const double gain = mel_window / std::sqrt(pitch_window * pitch_fft);
    return audio::StftOptions{
        audio::hann_window(pitch_window, gain), pitch_fft, harmony_hop * frame_hop,
        audio::Keep::power,
        audio::triangular_bands(corners, sample_rate, pitch_fft, audio::Triangle::unit_height)};
  }();
  return options;
}

}  // namespace

Spectrogram::Part::Part(const audio::StftOptions& options) : stft(options) {
  push(std::vector<float>(options.window.size() / 2));
}

void Spectrogram::Part::push(std::span<const float> samples) {
  stft.push(samples, [&](std::span<const float> more) {
    rows.insert(rows.end(), more.begin(), more.end());
  });
}

void Spectrogram::Part::finish(std::size_t zeros) {
  push(std::vector<float>(zeros));
  stft.finish(
      [&](std::span<const float> more) { rows.insert(rows.end(), more.begin(), more.end()); });
}

Spectrogram::Spectrogram() : mel_(mel_options()), pitch_(pitch_options()) {}

/// Each frame gets the nearest row of semitones.
void Spectrogram::join(std::vector<Frame>& frames) {
  auto mel = mel_.rows.begin(), pitch = pitch_.rows.begin();
  for (; mel != mel_.rows.end() && pitch != pitch_.rows.end(); mel += bands) {
    std::copy_n(pitch, semitones, std::copy_n(mel, bands, frames.emplace_back().begin()));
    if (++joined_ % harmony_hop == harmony_hop / 2) pitch += semitones;
  }
  mel_.rows.erase(mel_.rows.begin(), mel);
  pitch_.rows.erase(pitch_.rows.begin(), pitch);
}

void Spectrogram::push(std::span<const float> samples, std::vector<Frame>& frames) {
  mel_.push(samples);
  pitch_.push(samples);
  join(frames);
}

void Spectrogram::finish(std::vector<Frame>& frames) {
  mel_.finish(mel_window / 2);
  pitch_.finish(pitch_window / 2 + harmony_hop * frame_hop);
  join(frames);
}

std::vector<float> moving_mean(std::span<const float> values, std::size_t reach) {
  std::vector<double> sums(values.size() + 1);
  for (std::size_t t = 0; t < values.size(); ++t) sums[t + 1] = sums[t] + values[t];
  std::vector<float> means(values.size());
  for (std::size_t t = 0; t < values.size(); ++t) {
    const std::size_t first = t - std::min(t, reach), end = std::min(t + reach + 1, values.size());
    means[t] = static_cast<float>((sums[end] - sums[first]) / static_cast<double>(end - first));
  }
  return means;
}

std::vector<float> describe(std::vector<Frame> powers, float* features) {
  std::vector<Frame>& x = powers;
  const auto& sample_kernels = kernels<audio::SampleKernels>();
  std::vector<float> loudness(x.size());
  for (std::size_t t = 0; t < x.size(); ++t) {
    nn::activate(nn::Function::sqrt, x[t].data(), x[t].data(), frame_size);
    std::array<float, 4> sums{};
    for (std::size_t b = 0; b < bands; b += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += x[t][b + i];
    }
    loudness[t] = (sums[0] + sums[1] + sums[2] + sums[3]) / bands;
  }
  const std::vector<float> levels = moving_mean(loudness, level_reach);
  for (std::size_t t = 0; t < x.size(); ++t) {
    const float level = levels[t] + 1e-9F;
    sample_kernels.compress(x[t].data(), frame_size, false, 10 / level, 1);
    loudness[t] /= level;
  }

  const std::vector<HarmonyCues> harmony = harmony_cues(x);
  const Frame silence{};
  // An index before the start wraps around, to one past the end.
  const auto at = [&](std::size_t t) -> const Frame& { return t < x.size() ? x[t] : silence; };
  Frame change{};  // The sum of the frames from t on, less that of those before it.
  for (std::size_t t = 0; t < change_reach; ++t) {
    for (std::size_t b = 0; b < bands; ++b) change[b] += at(t)[b];
  }
  for (std::size_t t = 0; t < x.size(); ++t) {
    const Frame now = x[t], before = at(t - 1), entering = at(t + change_reach),
                leaving = at(t - change_reach);
    std::array<float, feature_count> row;
    for (std::size_t b = 0; b < bands; ++b) {
      const float rise = now[b] - before[b];
      row[b] = 0.5F * now[b] - 1;
      // a + |a| is twice the positive part, with no branch.
      row[bands + b] = rise + std::abs(rise);
      row[2 * bands + b] = (change[b] + std::abs(change[b])) * (1.0F / change_reach);
      change[b] += entering[b] - 2 * now[b] + leaving[b];
    }
    std::ranges::copy(harmony[t / harmony_hop], &row[3 * bands]);
    std::memcpy(features + t * feature_count, row.data(), sizeof row);
  }
  return loudness;
}

}  // namespace neuma::beats
