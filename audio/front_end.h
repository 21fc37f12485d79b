// From a recording to one row of features for each block of 30 s. Training, prediction, streams and
// `neuma features` all listen through this class, and firmware through the functions under it.
#pragma once

#include <neuma/audio/beat_matrix.h>

#include <optional>

namespace neuma::audio {

inline constexpr std::size_t spectrum_bands = 70;

/// After construction nothing allocates, and any cutting into pushes gives the same bits.
class FrontEnd {
 public:
  enum class Kind {
    beat_matrix,  // [24, 32]
    /// [900, 70]: ln(1 + 100 E / mean E) for the energies E of each frame. A short block repeats.
    spectra,
    samples  // The block itself, for what takes it whole, as `descriptors_of` does.
  };
  /// The row stays valid only during the call.
  using RowSink = FunctionRef<void(std::span<const float> row, const Block& block)>;

  explicit FrontEnd(Kind kind, const GateOptions& gate = {});

  /// Takes mono samples at `beat::rate`.
  void push(std::span<const float> samples, RowSink sink) { hear(samples, false, sink); }
  /// Ends the recording, and starts a new one.
  void finish(RowSink sink) { hear({}, true, sink); }
  /// Both, for the rest of a recording at any rate.
  void play(Reader& reader, RowSink sink);
  void play(Reader&& reader, RowSink sink) { play(reader, sink); }

  std::size_t longest_row() const { return beat_ ? beat::size : row_.size(); }
  /// Within a sink, for spectra and samples: where a frame of the block starts in the recording.
  double second_of(std::size_t frame) const { return seconds_[frame]; }
  /// Within a sink: puts its `row` at the start of `place`, which has the size of the longest. A
  /// copy of 30 s would take too long for an audio callback, so the two may trade their memory.
  void hand_over(std::span<const float> row, Floats& place);

 private:
  void hear(std::span<const float> samples, bool is_last, RowSink sink);

  std::optional<BeatAnalyzer> beat_;  // It has a gate of its own.
  std::optional<Stft> stft_;
  Floats row_, gate_memory_;
  Gate gate_;
  std::vector<double> seconds_;
};

/// The matrices of a recording, one after another. One of nothing but silence has the one matrix of
/// silence. Throws if it is shorter than one frame.
std::vector<float> beat_matrices(Reader&& reader);

}  // namespace neuma::audio
