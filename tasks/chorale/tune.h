// The beat and phrases that a tune implies.
#pragma once

#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

/// Steps for a tune of `score`, until `end`. They follow the score's own beat or, if the notes were
/// played without regard to it, the tune's. Each note of the tune starts exactly on its step. A
/// tune that starts at once may turn out to start with a pick-up.
Timeline timeline_for(const midi::Score& score, const Voice& tune, midi::Ticks end);

/// Lengthens a voice's notes over rests of less than a beat, and else to the end of their beat: a
/// chord does not stop where the singer breathes.
void join_notes(Grid& grid, int voice);

/// Gives fermatas to the long notes of a voice, those before a rest, and its last.
void mark_phrases(Grid& grid, int voice);

}  // namespace neuma::chorale
