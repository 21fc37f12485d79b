// What the beat network hears, 50 times a second: 80 mel bands from 30 Hz to 8 kHz, and the harmony
// in 60 semitones from 55 Hz.
#pragma once

#include <neuma/audio/stft.h>
#include <neuma/tasks/beats/tracker.h>

#include <array>

namespace neuma::beats {

inline constexpr int sample_rate = Tracker::native_rate, frame_rate = 50;
inline constexpr double highest_hertz = 8000;
inline constexpr std::size_t bands = 80, semitones = 60, frame_size = bands + semitones;
/// Semitones need a long window, so they and their cues are measured only every so many frames.
inline constexpr std::size_t harmony_hop = 4, harmony_cue_count = 32;
inline constexpr std::size_t feature_count = 3 * bands + harmony_cue_count;
/// A frame's level, and all its features, depend on so many frames to either side.
inline constexpr std::size_t level_reach = 150, feature_reach = 282;

using Frame = std::array<float, frame_size>;  // The mel bands, and then the semitones.

/// The power in each band. Frame t is centred on second t / frame_rate.
class Spectrogram {
 public:
  Spectrogram();

  /// Takes mono samples at `sample_rate`, and appends the frames that they complete.
  void push(std::span<const float> samples, std::vector<Frame>& frames);
  void finish(std::vector<Frame>& frames);

 private:
  /// A transform, and its rows that wait for those of the other.
  struct Part {
    audio::Stft stft;
    std::vector<float> rows;

    explicit Part(const audio::StftOptions& options);
    void push(std::span<const float> samples);
    void finish(std::size_t zeros);
  };

  void join(std::vector<Frame>& frames);

  Part mel_, pitch_;
  std::size_t joined_ = 0;
};

/// With m the magnitudes, and their mean over the 3 s to either side as the level,
///
///     x[t] = ln(1 + 10 m[t] / level[t]),
///
/// which no gain changes. For the mel bands, a row of `features` has x, its rise since the frame
/// before (onsets), and how the 160 ms from it on exceed those before it (soft notes). Then come
/// the `harmony_cues`.
/// Returns each frame's mean magnitude over the level.
std::vector<float> describe(std::vector<Frame> powers, float* features);

/// The mean of the values within `reach` of each.
std::vector<float> moving_mean(std::span<const float> values, std::size_t reach);

}  // namespace neuma::beats
