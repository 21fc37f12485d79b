// The beat, metre and downbeat of a piece, from its notes.
#pragma once

#include <neuma/midi/score.h>

#include <optional>

namespace neuma::midi {

/// The same music, at the same seconds, in a score whose ticks, tempos and time signatures tell the
/// truth. Its last time signature starts on a downbeat, and a pick-up is a short first bar. What
/// the score says stands unless its notes clearly speak against it, and ticks move only if the beat
/// is not the score's. Empty if the pitched notes keep no steady beat.
std::optional<Score> in_bars(Score score);
/// The same time signatures for a score whose ticks must stay. Its own, or 4/4, unless its notes
/// keep to its beat.
std::vector<TimeSignature> find_metre(const Score& score);

/// In quarter notes.
inline double bar_length(const TimeSignature& signature) {
  return 4.0 * signature.numerator / signature.denominator;
}

/// Whether a piece could be in it: not 1/4, say. The last signature of `in_bars` always is.
bool is_plausible(const TimeSignature& signature);

/// The tempo of most of the 24 quarter notes before `time`, which a pause or a closing ritardando
/// does not change.
Tempo prevailing_tempo(const Score& score, Ticks time);

}  // namespace neuma::midi
