// How a written tune lies on the grid, and where its phrases end.
#pragma once

#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

/// Moves the steps within each beat to where the tune's triplets and quick notes start.
void fit_steps(Timeline& timeline, const Voice& tune);

/// Lengthens a voice's notes over rests of less than a beat, and else to the end of their beat: a
/// chord does not stop where the singer breathes.
void join_notes(Grid& grid, int voice);

/// Gives a fermata to a voice's last note and, unless the grid has some, to those that end phrases.
void mark_phrases(Grid& grid, int voice);

}  // namespace neuma::chorale
