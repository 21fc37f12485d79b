// Which channels play drums, by a score's system-exclusive messages and banks. The reader and the
// writer call these; everyone else asks `Note::is_drum()`.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

/// With no bank from this one up, and no such message, the drums are on channel 10.
inline constexpr int lowest_drum_bank = 120;
bool has_drum_messages(const Score& score);

/// Sets the kind of each note that its channel's number would get wrong.
void mark_drums(Score& score);

/// The GS messages that a score lacks for `mark_drums` to give each note the kind that it has.
std::vector<Exclusive> missing_drum_messages(const Score& score);

}  // namespace neuma::midi
