// How well the accents of a piece suit each way of barring it.
//
// A chord stands out by its size, its length, its bass, its loudness and a change of harmony. A
// reading scores a weighted sum of cues: how much of each accent falls on its beats and downbeats,
// how alike its bars are, and how usual its tempo and metre are. The weights are those of a softmax
// regression, so a difference of scores is a logarithm of odds. Scant music has further cues, and
// weights of its own. docs/results.md says how both sets were fitted.
#pragma once

#include <neuma/midi/pulse.h>
#include <neuma/midi/score.h>

#include <array>

namespace neuma::midi {

/// Notes that start together.
struct Chord {
  static constexpr int accent_kinds = 11;

  double time = 0, end = 0;  // In quarter notes. The end is that of its longest note.
  double seconds = 0;
  int size = 0, lowest = 0, highest = 0;
  std::array<double, accent_kinds> accents{};
  std::array<double, 12> classes{};  // The seconds that each pitch class sounds.
};

/// Of the pitched notes, by time.
std::vector<Chord> chords_of(const Score& score);

bool is_single_line(std::span<const Chord> chords);
/// Whether they are a single line or a few bars, whose accents alone say little.
bool is_scant(std::span<const Chord> chords);

/// One way to bar the music: a beat, a metre and a downbeat, in quarter notes of the score.
struct Reading {
  double beat = 1, downbeat = 0;
  int beats = 4;             // In a bar.
  bool is_compound = false;  // Whether the beat divides in three.
  double score = 0;

  double bar() const { return beat * beats; }
};

/// All plausible readings, for chords on this pulse whose quarter note lasts `seconds`.
std::vector<Reading> readings_of(std::span<const Chord> chords, const Pulse& pulse, double seconds);

}  // namespace neuma::midi
