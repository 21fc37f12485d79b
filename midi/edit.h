// Changes to a whole score. Each returns a new one.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

/// Moves the pitched notes and the key signatures. Throws if a note would leave 0 to 127.
Score transpose(Score score, int semitones);

/// The music from `from` up to `to`, moved to start at zero. Notes are cut at both edges, and the
/// tempo, signatures, controls, parameters and drum parts in force at `from` are kept.
Score slice(const Score& score, Ticks from, Ticks to);

/// Lengthens the pitched notes that a pedal holds, and removes those pedals: the sustain pedal
/// holds any note that is released under it, and the sostenuto those whose keys were down when it
/// fell. Such a note ends when the pedal rises or is reset, when its key is struck again, or at
/// "all sound off". A pedal that goes down on the very tick of a release does not catch that note.
Score apply_sustain(Score score);

/// Ends each note at the first "all notes off", "all sound off", change of mode or reset after its
/// start. The reader has done so already.
Score apply_notes_off(Score score);

}  // namespace neuma::midi
