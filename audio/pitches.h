// How clearly each semitone sounds in each frame of a recording, whatever its tuning.
//
// A frame is 0.28 s of sound, and frames are 0.14 s apart. Each peak of a frame's spectrum, of
// magnitude m, counts by how far it stands out of the mean magnitude around it, which whitens it:
//
//     w = ln(m / (1.1 mean around it + 0.003 largest magnitude)),  if that is above zero.
//
// With p the peak's pitch in semitones, the tuning t is the angle of the sum of w^2 e^(2 pi i p) in
// the last 18 s or so. The peak then adds w cos^2(pi (p - t)) to the semitone nearest to p - t.
#pragma once

#include <neuma/audio/resampler.h>
#include <neuma/audio/stft.h>

#include <array>
#include <utility>
#include <vector>

namespace neuma::audio {

struct PitchFrame {
  static constexpr int lowest = 24, count = 84;  // As in MIDI: seven octaves from C1.
  static constexpr double seconds = 1024.0 / 7350;

  std::array<float, count> salience{};
  float level = 0;    // The sum of the peaks' magnitudes.
  float weight = 0;   // The sum of w^2,
  float in_tune = 0;  // and of w^2 cos(2 pi (p - t)), which is near zero for noise and speech.
};

/// Any cutting into pushes gives the same bits.
class PitchTracker {
 public:
  using FrameSink = FunctionRef<void(const PitchFrame&)>;

  explicit PitchTracker(int rate);

  /// Takes mono samples. Frames wait until their tuning is known.
  void push(std::span<const float> samples, FrameSink sink);
  void finish(FrameSink sink);
  /// In semitones above A = 440 Hz, over all frames so far. A tuning near half a semitone must not
  /// flip from one side to the other, so this may lie beyond that.
  double tuning() const { return weights_ > 0 ? tunings_ / weights_ : 0; }

 private:
  struct Peak {
    float pitch, weight, cosine, sine;
  };

  void add_frames(std::span<const float> spectra, FrameSink sink);
  void find_peaks(std::span<const float> magnitudes);
  void hand_over(FrameSink sink);

  Resampler resampler_;
  Stft stft_;
  std::vector<double> sums_;                            // Of a frame's magnitudes, up to each bin.
  std::vector<Peak> peaks_;                             // Of the frames that wait.
  std::vector<std::pair<std::size_t, float>> waiting_;  // Where their peaks end, and their levels.
  double cosines_ = 0, sines_ = 0;
  double tunings_ = 0, weights_ = 0;
};

}  // namespace neuma::audio
