// The part that a bar plays in its piece. In training, the network is told some of this in advance,
// so in playing it can be asked for it.
#pragma once

#include <neuma/tasks/bars/memory.h>

namespace neuma::bars {

struct Cue {
  static constexpr int untold = -1, longest_notice = 6;
  int bars_to_close = untold;  // 0 in a bar whose downbeat is the last chord of a cadence.
  int is_copy = untold;        // 1 if an earlier bar has the very same notes, else 0.
  int recalls = untold;        // How many bars back the one lies that it takes up; 0 for none.
};

/// The notes that start in a bar.
std::span<const Note> notes_in(const Memory& memory, int bar);
/// The share of notes that two bars have in common, each at its position.
double likeness(const Memory& memory, int bar, int other);
/// Of a bar's positions and pitches. Zero for an empty bar.
std::uint64_t hash_of_bar(const Memory& memory, int bar);

/// Whether the downbeat has notes of the tonic chord alone, with its root in the bass.
bool starts_on_tonic(const Memory& memory, int bar);
/// Whether a piece could end on this downbeat: on the tonic chord, with the tonic in the bass and
/// held on top, after the dominant. Pieces have far more such cadences than endings.
bool closes(const Memory& memory, int bar);

/// The truth about each bar of a whole piece. Of `bars_to_close`, only the zeros are told.
std::vector<Cue> form_of(const Memory& memory);

}  // namespace neuma::bars
