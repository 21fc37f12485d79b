// Which channels play drums, by a score's system-exclusive messages and banks. The reader and the
// writer call these; everyone else asks `Note::is_drum()`.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

/// Sets the kind of each note that its channel's number would get wrong.
void mark_drums(Score& score);

/// The GS messages that a score lacks for `mark_drums` to give each note the kind that it has.
std::vector<Exclusive> missing_drum_messages(const Score& score);

}  // namespace neuma::midi
