// The beat matrix of Weil, "Music Analysis and Characterization": an FFT of each 1/30 s gives the
// energy in 24 bands, and a second FFT along 30 s of each band gives the rates at which it pulses.
#pragma once

#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/stft.h>

namespace neuma::audio {

/// The bands reach from here to there, in Hz.
inline constexpr double lowest_band = 30, highest_band = 8000;

/// The first FFT: frames of 1/30 s at `beat::rate`, summed into `bands` triangles on the mel scale.
StftOptions band_energies(std::size_t bands);

/// The `beat::bins` + 1 edges of the beat bins: 0.25 to 15 Hz in equal ratios.
std::vector<double> beat_bin_edges();

/// Turns mono samples into one matrix, [beat::bands, beat::bins], for each 30 s of sound. After
/// construction nothing allocates; stream.h has the details.
class BeatAnalyzer {
 public:
  explicit BeatAnalyzer(int rate, const GateOptions& gate = {});

  void push(std::span<const float> samples, Sink sink) {
    beat::push(tables_, state_, samples, sink);
  }
  void finish(Sink sink) { beat::finish(tables_, state_, sink); }
  /// The block of the latest matrix.
  const Block& block() const { return state_.gate.block(); }
  const beat::Tables& tables() const { return tables_; }

 private:
  Resampler resampler_;
  StftOptions spectrum_, rhythm_;
  Fft fft_;
  beat::Tables tables_;
  Floats memory_;
  beat::State state_;
};

}  // namespace neuma::audio
