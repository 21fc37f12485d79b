// Weighted sums of neighbouring FFT bins.
#pragma once

#include <neuma/audio/kernels.h>

#include <span>
#include <vector>

namespace neuma::audio {

class Bands {
 public:
  /// Adds a band: the sum of `weights[i]` times bin `first_bin + i`.
  void add(std::size_t first_bin, std::span<const float> weights);

  std::size_t count() const { return first_bins_.size(); }
  /// One more than the highest bin in use.
  std::size_t bins_needed() const { return bins_needed_; }
  BandTables tables() const {
    return {count(), first_bins_.data(), starts_.data(), weights_.data()};
  }

 private:
  std::vector<std::uint32_t> first_bins_, starts_ = {0};
  std::vector<float> weights_;
  std::size_t bins_needed_ = 0;
};

/// HTK's is ln(1 + f/700). Slaney's, which librosa uses, is linear up to 1 kHz and logarithmic
/// above.
enum class MelScale { htk, slaney };

/// `count` frequencies from `lowest` to `highest` Hz, evenly spaced on the scale.
std::vector<double> mel_frequencies(std::size_t count, double lowest, double highest,
                                    MelScale scale);

/// A triangle's height: 1, or what gives it an area of 1 over Hz.
enum class Triangle { unit_height, unit_area };

/// Band b rises from `corners[b]` to `corners[b + 1]` Hz and falls to `corners[b + 2]`.
Bands triangular_bands(std::span<const double> corners, double rate, std::size_t fft_size,
                       Triangle triangle);

/// Band b is the mean from `edges[b]` to `edges[b + 1]` Hz, each bin weighted by its overlap.
Bands averaging_bands(std::span<const double> edges, double rate, std::size_t fft_size);

}  // namespace neuma::audio
