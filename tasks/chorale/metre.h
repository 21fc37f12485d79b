// The bar lines of a single line whose time signature is missing, false, or blind to its pick-up.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::chorale {

/// The time signatures of a typed tune, whose notes are in order: the score's own unless the notes
/// clearly speak against them, and never none. A pick-up that is found becomes a short first bar.
std::vector<midi::TimeSignature> find_metre(const midi::Score& tune);

}  // namespace neuma::chorale
