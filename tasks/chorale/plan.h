// What a harmonizer decides before it writes a note: the chords that each beat may have, the
// cadences, and when the new voices move.
#pragma once

#include <neuma/tasks/chorale/tonality.h>

namespace neuma::chorale {

enum class Motion : std::uint8_t { any, stay, strike };

struct Choice {
  Triad triad;
  double cost;
};
/// The time of one chord: a beat, or the whole last note of a phrase.
struct Slot {
  int step;
  bool ends_phrase = false;
  bool is_calm = false;  // The new voices sing one note each.
  double inversion = 0;  // The cost of a bass that is not the root.
  double firmness = 1;   // Scales the cost of other notes than the chord's.
  midi::Key key;
  midi::PitchClasses scale = 0;
  std::vector<Choice> choices;
};

/// One with ranges alone leaves all else to the network.
struct Plan {
  Ranges ranges;
  std::vector<Slot> slots;
  std::vector<int> slot_at;     // For each step; -1 where all are silent.
  std::vector<Motion> motions;  // For each step.

  Motion motion(int step) const { return slots.empty() ? Motion::any : motions[step]; }
  bool is_calm(int step) const {
    return !slots.empty() && slot_at[step] >= 0 && slots[slot_at[step]].is_calm;
  }
  /// In nats, of the pitches that sound at a step, in the voices that are unknown in `given`.
  double cost(int step, const Chord& before, const Chord& now, const Chord& given) const;
};

struct Sketch {
  const Grid& grid;  // Its unknown places are to be written. Its fermatas end the phrases.
  const Timeline& timeline;
  const Voice& notes;  // The given ones, by start, each on the track of its voice, from 1.
  std::span<const KeyChange> keys;
  double seconds;      // Of a tick.
  std::uint64_t seed;  // For the chords of beats without a given note.
};

Plan plan_for(const Sketch& sketch, const Ranges& ranges);

}  // namespace neuma::chorale
