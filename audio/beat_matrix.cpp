#include <neuma/audio/beat_matrix.h>
#include <neuma/base/math.h>

namespace neuma::audio {
namespace {

constexpr std::size_t transform_size = 1024;  // For both transforms.
constexpr double frames_a_second = static_cast<double>(beat::rate) / beat::frame_size;

/// The second FFT has no window, and its power is divided by the 900 frames.
StftOptions beat_bins() {
  return {.window = std::vector<float>(beat::frames, 1.0F / 30),
          .bands = averaging_bands(beat_bin_edges(), frames_a_second, transform_size)};
}

SpectrumTables tables_of(const StftOptions& options, const Fft& fft) {
  return {fft.tables(), options.window.size(),  options.window.data(),
          Keep::power,  options.bands.tables(), options.bands.count()};
}

}  // namespace

StftOptions band_energies(std::size_t bands) {
  const auto corners = mel_frequencies(bands + 2, lowest_band, highest_band, MelScale::htk);
  return {.window = hann_window(beat::frame_size, 2.0 / beat::frame_size),
          .fft_size = transform_size,
          .hop = beat::frame_size,
          .bands = triangular_bands(corners, beat::rate, transform_size, Triangle::unit_height)};
}

std::vector<double> beat_bin_edges() {
  std::vector<double> edges(beat::bins + 1);
  for (std::size_t j = 0; j < edges.size(); ++j) {
    edges[j] = 0.25 * math::pow(60, static_cast<double>(j) / beat::bins);
  }
  return edges;
}

BeatAnalyzer::BeatAnalyzer(int rate, const GateOptions& gate)
    : resampler_(rate, beat::rate, highest_band),
      spectrum_(band_energies(beat::bands)),
      rhythm_(beat_bins()),
      fft_(transform_size),
      tables_{resampler_.tables(), tables_of(spectrum_, fft_), tables_of(rhythm_, fft_), gate},
      memory_(beat::memory_size(tables_)),
      state_(beat::start(tables_, memory_)) {}

}  // namespace neuma::audio
