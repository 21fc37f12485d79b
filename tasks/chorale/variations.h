// More to learn from than hymn tunes: a chorale's harmony under the rhythms, metres and endings of
// songs and dances.
#pragma once

#include <neuma/base/random.h>
#include <neuma/tasks/chorale/grid.h>

#include <optional>

namespace neuma::chorale {

/// One or two phrases of a piece, in a new metre, whose soprano or tenor is made up of figures on
/// its chords. Nothing if the piece has no fermata.
std::optional<Grid> variation_of(const Grid& piece, const Ranges& ranges, Random& random);

}  // namespace neuma::chorale
