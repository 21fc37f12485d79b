// A strand is what a listener hears as one instrument. Mostly it is one part, but an MPE controller
// gives each note a channel, and a guitar each string.
#pragma once

#include <neuma/midi/score.h>

#include <span>

namespace neuma::melody {

/// In the order of `sort_notes`, wherever a function takes them.
using Notes = std::vector<midi::Note>;

/// By start, then pitch, end and velocity: an order that tracks and channels have no say in.
void sort_notes(Notes& notes);
/// Of a note that is struck twice at once, as by two voices in unison, only the longer.
Notes without_unisons(const Notes& notes);

/// Of notes that sound together, the highest. Notes that only overlap, as in legato, all stay.
Notes top_line(const Notes& notes, int ppq);
/// Whether the notes come one at a time, but for legato and a rare chord.
bool is_one_line(const Notes& notes, int ppq);

/// The numbers of some parts. The first is the main one, which has the most notes.
using Strand = std::vector<std::size_t>;

/// Each part is in one of them.
std::vector<Strand> strands_of(std::span<const midi::Part> parts, int ppq);
Notes notes_of(std::span<const midi::Part> parts, const Strand& strand);

}  // namespace neuma::melody
