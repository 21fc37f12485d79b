// The features that Seymour Shlien's "Lakh Clean Midi Dataset Analysis" takes of each channel, as
// his program midistats defines them. Q is the ticks per beat, and divisions round down.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::melody {

struct Channel {
  int track = 0, channel = 0;  // From 0. Tracks that share a channel are told apart.
  int port = 0;
  int program = 0;  // The first other than 0 that its notes have, if any.
  std::size_t notes = 0;
  double pavg = 0;  // The mean pitch.
  /// The distinct rhythms of its bars, where a bar has 4Q ticks and 24 slots.
  std::size_t rpat = 0;
  /// Moves of 0, of 1 to 3, and of more semitones between the top notes of its eighth-note cells.
  std::size_t zeros = 0, steps = 0, jumps = 0;
  /// The share of the piece that is neither a silence of over 8 beats nor after its last note.
  double activity = 0;

  int address() const { return port * midi::channel_count + channel; }
};

/// The parts of a score that are not drums: those that could be its melody.
std::vector<midi::Part> pitched_parts(const midi::Score& score);

/// One for each of the `parts` of a piece that lasts from `start` to `end`.
std::vector<Channel> channels_of(const std::vector<midi::Part>& parts, int ppq, midi::Ticks start,
                                 midi::Ticks end);

}  // namespace neuma::melody
