// A piece as pitches in order, and nothing else. Velocities, instruments, tracks, doublings, the
// pedal, the division, signatures and the lengths of time are gone, so no model can lean on them.
#pragma once

#include <neuma/midi/score.h>

#include <span>

namespace neuma::composer {

/// Of a row of a note table: the number of the event at which the note starts, its pitch, and the
/// number of the last event at which it sounds.
inline constexpr std::size_t note_columns = 3;

/// A model's features say in which way it reads pieces.
enum class Reading {
  /// Neither the key nor the tempo changes a table. The piece is moved to one key and register, and
  /// "at once" is about a quarter of the time between its quicker notes.
  relative,
  /// Pitches are as written, and "at once" is within 30 ms.
  absolute
};

/// [notes, 3], by event and then pitch, with each pitch once in an event. A note that starts at
/// once after the one before belongs to its event, so a player's chord is one event, as a typed one
/// is. A note sounds at later events, unless it ends at once after them.
std::vector<float> note_table(const midi::Score& score, Reading reading = Reading::relative);

/// A moment at which notes start.
struct Event {
  std::span<const float> notes;  // Their rows of the note table.
  // Of all that sounds, held notes included:
  int highest = 0, lowest = 0, sounding = 0;
  unsigned classes = 0;  // A bit for each pitch class.

  std::size_t struck() const { return notes.size() / note_columns; }
  int pitch(std::size_t note) const { return static_cast<int>(notes[note * note_columns + 1]); }
  /// The lowest and the highest of the notes that start.
  int bottom() const { return pitch(0); }
  int top() const { return pitch(struck() - 1); }
};

/// They point into `table`.
std::vector<Event> events_of(std::span<const float> table);

}  // namespace neuma::composer
