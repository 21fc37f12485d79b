// Changes to a whole score. Each returns a new one.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

/// Moves the pitched notes and the key signatures. Throws if a note would leave 0 to 127.
Score transpose(Score score, int semitones);

/// The music from `from` up to `to`, moved to start at zero. Notes are cut at both edges, and the
/// tempo, signatures and controls in force at `from` are kept.
Score slice(const Score& score, Ticks from, Ticks to);

/// Lengthens each pitched note that is released under its channel's sustain pedal, until the pedal
/// rises or the key is struck again, and removes the pedal. A pedal that goes down on the very tick
/// of a release does not catch that note.
Score apply_sustain(Score score);

}  // namespace neuma::midi
