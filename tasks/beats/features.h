// What the beat network hears: 80 mel bands from 30 Hz to 8 kHz, 50 times a second.
#pragma once

#include <neuma/audio/stft.h>
#include <neuma/tasks/beats/tracker.h>

#include <array>

namespace neuma::beats {

inline constexpr int sample_rate = Tracker::native_rate, frame_rate = 50;
inline constexpr double highest_hertz = 8000;
inline constexpr std::size_t bands = 80, feature_count = 3 * bands;
/// A frame's features depend on so many frames to either side.
inline constexpr std::size_t feature_reach = 160;

using Frame = std::array<float, bands>;

/// The power in each band. Frame t is centred on second t / frame_rate.
class Spectrogram {
 public:
  Spectrogram();

  /// Takes mono samples at `sample_rate`, and appends the frames that they complete.
  void push(std::span<const float> samples, std::vector<Frame>& frames);
  void finish(std::vector<Frame>& frames);

 private:
  audio::Stft stft_;
  bool has_begun_ = false;
};

/// With m the magnitudes, and their mean over the 3 s to either side as the level,
///
///     x[t] = ln(1 + 10 m[t] / level[t]),
///
/// which no gain changes. A row of `features` has x, its rise since the frame before (onsets), and
/// how the 160 ms from it on exceed those before it (soft notes, and changes of harmony).
/// Returns each frame's mean magnitude over the level.
std::vector<float> describe(std::vector<Frame> powers, float* features);

/// The mean of the values within `reach` of each.
std::vector<float> moving_mean(std::span<const float> values, std::size_t reach);

}  // namespace neuma::beats
