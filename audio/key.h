// The key of a recording.
//
// The saliences of pitches.h, as far as they last, are folded into pitch-class profiles (chroma)
// and averaged over the recording. A key's score is the dot product of its mode's weights with
// those cues, turned so that its tonic comes first. Transposed music thus gets the transposed key.
#pragma once

#include <neuma/audio/pitches.h>

#include <optional>

namespace neuma::audio {

/// Twelve values from C for each of: the bass, the middle and the treble; and the fifths, minor
/// thirds and major thirds that sound on each pitch class. Then 1, and how rough the sound is.
inline constexpr std::size_t key_chromas = 6, key_cue_count = 12 * key_chromas + 2;
using KeyCues = std::array<double, key_cue_count>;
using KeyWeights = std::array<KeyCues, 2>;  // Major, then minor.

/// From examples/audio_key.cpp.
extern const KeyWeights key_weights;

/// The cues with the pitch class `tonic` in the place of C.
KeyCues from_tonic(KeyCues cues, int tonic);
/// Of the major keys from C, and then the minor ones.
std::array<double, 24> key_probabilities(const KeyCues& cues, const KeyWeights& weights);

struct KeyEstimate {
  int tonic = 0;  // A pitch class, with C = 0.
  bool minor = false;
  double confidence = 0;  // The model's probability for this key.
};

/// Its memory does not grow with the recording, and any cutting into pushes gives the same bits.
class KeyFinder {
 public:
  explicit KeyFinder(int rate) : pitches_(rate) {}

  /// Takes mono samples.
  void push(std::span<const float> samples);
  /// Ends the recording. Silence, noise, speech, drums, one or two notes and a chord have no key.
  std::optional<KeyEstimate> finish();
  /// After `finish`. None for sound that is out of tune or never changes.
  std::optional<KeyCues> cues() const;

 private:
  using Chroma = std::array<double, 12>;

  void add(const PitchFrame& frame);

  PitchTracker pitches_;
  PitchFrame previous_;
  std::array<std::array<Chroma, 3>, 3> latest_{};  // The registers of the last three frames.
  std::size_t frames_ = 0;

  // Sums over the frames, each by its weight.
  std::array<Chroma, key_chromas> chromas_{};
  Chroma whole_{};
  double whole_squares_ = 0, peaks_ = 0, in_tune_ = 0;
  double weights_ = 0, squared_weights_ = 0;
};

}  // namespace neuma::audio
