// Bends, vibrato and pedals belong to the notes that they were played with, and so does the mix.
#pragma once

#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

/// From this time on, a voice sounds like this channel of the source.
struct Cue {
  midi::Ticks time;
  int address;
  bool kept;  // A new note takes only the channel's volume, pan and effects.
};

/// The controls that make a voice follow its cues, on its own channel and track.
std::vector<midi::Control> carry_gestures(const midi::Score& source, std::vector<Cue> cues,
                                          int voice);

}  // namespace neuma::chorale
