// Ways to write the same music into another MIDI file. An analysis must give the same answer for
// all of them, unless it is about the very thing that one changes.
#pragma once

#include <neuma/midi/score.h>

#include <functional>

namespace neuma::test {

struct MidiTransformation {
  enum class Kind {
    transposition,
    tempo,
    ppq,
    track_order,
    format,
    channels,
    ports,  // Also moves parts to other channels.
    drums,  // Likewise.
    leading_silence,
    note_offs
  };

  Kind kind;
  std::string name;
  /// The bytes of the other file. The score must have one port, with any drums on channel 10.
  std::function<std::string(midi::Score)> encode;
  int semitones = 0;     // How far it transposes.
  double slower = 1;     // What it multiplies all seconds by.
  int silent_beats = 0;  // How many it puts first: whole bars of 2, 3, 4 or 6.

  /// That file, as read.
  midi::Score apply(const midi::Score& score) const;
};

std::vector<MidiTransformation> midi_transformations(std::uint64_t seed);

}  // namespace neuma::test
