// The chords of a key, and how usual it is for one to follow another. Costs are in nats.
#pragma once

#include <neuma/midi/key_cues.h>
#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

constexpr midi::PitchClasses class_set(int pitch) { return 1U << pitch_class(pitch); }

struct Triad {
  static constexpr int applied = 7, foreign = 8;

  int root, third, fifth;  // Pitch classes.
  /// From 0 for I to 6 for VII; or it is the dominant of one of those; or neither.
  int degree = foreign;
  int seventh = -1;  // One that may join it.
  double cost = 3, cadence_cost = 4;

  midi::PitchClasses tones() const { return class_set(root) | class_set(third) | class_set(fifth); }
  bool has(int pitch) const { return (tones() & class_set(pitch)) != 0; }
  bool is_dominant_of(const Triad& other) const {
    return pitch_class(third - root) == 4 && pitch_class(root - other.root) == 7;
  }
};

class Tonality {
 public:
  /// The notes decide the mode: major or Mixolydian; minor, Aeolian, Dorian or Phrygian.
  Tonality(midi::Key key, std::span<const midi::Note> notes);

  midi::Key key;
  midi::PitchClasses scale = 0;  // With the leading note, unless the tune is modal.
  std::vector<Triad> triads;     // The tonic is the first.

  double cost_of_moving(const Triad& from, const Triad& to) const;
  /// Of the last move, to the tonic.
  double cost_of_closing(const Triad& from) const;
  /// Whether a chord has another form of one of these notes, as F is of F sharp.
  bool contradicts(const Triad& triad, midi::PitchClasses notes) const;
};

struct KeyChange {
  int step;
  midi::Key key;
};

/// The keys of notes in order of time, from step 0 on: `home`, but for long stretches that leave
/// it.
std::vector<KeyChange> find_keys(const Voice& notes, const Timeline& timeline, midi::Key home);

}  // namespace neuma::chorale
