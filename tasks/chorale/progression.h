// The chords of a plan.
//
// A path of chords costs what is unusual in its chords and moves, plus how badly they fit the given
// notes. With F the least cost up to a beat's chord c and B that after it (the Viterbi algorithm,
// in both directions), the chord costs the sampler
//
//     F(c) + B(c) - the cost of the best path.
//
// So the network chooses freely where a hymn's one note allows several chords, and not where a
// dance spells one out. Cadences are those of the best path.
#pragma once

#include <neuma/tasks/chorale/plan.h>

namespace neuma::chorale {

/// Gives each slot its key, choices and firmness. `quickness` is from 0 for a hymn to 1 for a
/// dance.
void choose_chords(Plan& plan, const Sketch& sketch, double quickness);

}  // namespace neuma::chorale
