#include <neuma/audio/bands.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {
namespace {

/// Slaney's scale has 15 mels up to 1 kHz, and then 27 for each factor of 6.4.
double to_mel(double hertz, MelScale scale) {
  if (scale == MelScale::htk) return math::log(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * math::log(hertz / 1000) / math::log(6.4);
}

double to_hertz(double mel, MelScale scale) {
  if (scale == MelScale::htk) return 700 * (math::exp(mel) - 1);
  return mel < 15 ? mel * 1000 / 15 : 1000 * math::pow(6.4, (mel - 15) / 27);
}

}  // namespace

void Bands::add(std::size_t first_bin, std::span<const float> weights) {
  first_bins_.push_back(weights.empty() ? 0 : static_cast<std::uint32_t>(first_bin));
  weights_.insert(weights_.end(), weights.begin(), weights.end());
  starts_.push_back(static_cast<std::uint32_t>(weights_.size()));
  bins_needed_ = std::max(bins_needed_, first_bins_.back() + weights.size());
}

std::vector<double> mel_frequencies(std::size_t count, double lowest, double highest,
                                    MelScale scale) {
  const double low = to_mel(lowest, scale);
  const double step = (to_mel(highest, scale) - low) / static_cast<double>(count - 1);
  std::vector<double> frequencies(count);
  for (std::size_t i = 0; i < count; ++i) frequencies[i] = to_hertz(low + step * i, scale);
  return frequencies;
}

Bands triangular_bands(std::span<const double> corners, double rate, std::size_t fft_size,
                       Triangle triangle) {
  const double spacing = rate / static_cast<double>(fft_size);
  Bands bands;
  for (std::size_t b = 0; b + 2 < corners.size(); ++b) {
    const double left = corners[b], peak = corners[b + 1], right = corners[b + 2];
    const double height = triangle == Triangle::unit_area ? 2 / (right - left) : 1;
    const auto first = static_cast<std::size_t>(left / spacing) + 1;
    std::vector<float> weights;
    for (std::size_t k = first; k <= fft_size / 2 && k * spacing < right; ++k) {
      const double rising = (k * spacing - left) / (peak - left);
      const double falling = (right - k * spacing) / (right - peak);
      weights.push_back(static_cast<float>(height * std::min(rising, falling)));
    }
    bands.add(first, weights);
  }
  return bands;
}

Bands averaging_bands(std::span<const double> edges, double rate, std::size_t fft_size) {
  const double spacing = rate / static_cast<double>(fft_size);
  Bands bands;
  for (std::size_t b = 0; b + 1 < edges.size(); ++b) {
    // In these units, bin k covers k to k + 1.
    const double low = edges[b] / spacing + 0.5, high = edges[b + 1] / spacing + 0.5;
    const auto first = static_cast<std::size_t>(low);
    std::vector<float> weights;
    for (std::size_t k = first; k <= fft_size / 2 && k < high; ++k) {
      const double overlap = std::min<double>(k + 1, high) - std::max<double>(k, low);
      weights.push_back(static_cast<float>(overlap / (high - low)));
    }
    bands.add(first, weights);
  }
  return bands;
}

}  // namespace neuma::audio
