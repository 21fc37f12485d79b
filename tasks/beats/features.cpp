#include <neuma/base/isa.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/beats/features.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace neuma::beats {
namespace {

constexpr std::size_t window_size = 1024, level_reach = 150, change_reach = 8;
constexpr std::array<float, window_size / 2> half_window{};
static_assert(level_reach + change_reach <= feature_reach);

audio::StftOptions stft_options() {
  const auto corners = audio::mel_frequencies(bands + 2, 30, highest_hertz, audio::MelScale::htk);
  return {audio::hann_window(window_size), window_size, sample_rate / frame_rate,
          audio::Keep::power,
          audio::triangular_bands(corners, sample_rate, window_size, audio::Triangle::unit_height)};
}

void append_rows(std::span<const float> rows, std::vector<Frame>& frames) {
  for (; !rows.empty(); rows = rows.subspan(bands))
    std::copy_n(rows.data(), bands, frames.emplace_back().data());
}

}  // namespace

Spectrogram::Spectrogram() : stft_(stft_options()) {}

void Spectrogram::push(std::span<const float> samples, std::vector<Frame>& frames) {
  const auto keep = [&](std::span<const float> rows) { append_rows(rows, frames); };
  if (!std::exchange(has_begun_, true)) stft_.push(half_window, keep);
  stft_.push(samples, keep);
}

void Spectrogram::finish(std::vector<Frame>& frames) {
  push(half_window, frames);
  stft_.finish([&](std::span<const float> rows) { append_rows(rows, frames); });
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
    nn::activate(nn::Function::sqrt, x[t].data(), x[t].data(), bands);
    std::array<float, 4> sums{};
    for (std::size_t b = 0; b < bands; b += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += x[t][b + i];
    }
    loudness[t] = (sums[0] + sums[1] + sums[2] + sums[3]) / bands;
  }
  const std::vector<float> levels = moving_mean(loudness, level_reach);
  for (std::size_t t = 0; t < x.size(); ++t) {
    const float level = levels[t] + 1e-9F;
    sample_kernels.compress(x[t].data(), bands, false, 10 / level, 1);
    loudness[t] /= level;
  }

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
    std::memcpy(features + t * feature_count, row.data(), sizeof row);
  }
  return loudness;
}

}  // namespace neuma::beats
