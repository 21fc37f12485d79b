// The pitched notes of a score on a grid of equal frames of time.
#pragma once

#include <neuma/midi/score.h>

#include <array>

namespace neuma::midi {

inline constexpr std::size_t most_frames = 2'000'000;

struct PianoRoll {
  std::size_t frames = 0;
  std::vector<std::uint8_t> velocities;  // [frames, 128]; zero is silence.

  std::uint8_t at(std::size_t frame, int pitch) const {
    return velocities[frame * pitch_count + pitch];
  }
};

/// A note fills the frames from floor(start * rate) up to floor(end * rate), and at least one.
/// Where notes of one pitch overlap, the later one's velocity shows. Throws past `most_frames`.
PianoRoll piano_roll(const Score& score, double frames_per_second);

/// [frames, 12]: the sum of the velocities of each pitch class, from C.
std::vector<float> chroma(const PianoRoll& roll);

/// The share of the pitched notes that each pitch class has, from C. All zero if there are none.
std::array<double, 12> pitch_class_shares(const Score& score);

}  // namespace neuma::midi
