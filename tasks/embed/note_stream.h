// Labels MIDI notes as they are played.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/recipe.h>

#include <atomic>

namespace neuma::embed {

/// A note that has ended. Channels count from 0.
struct PlayedNote {
  double start = 0, end = 0;  // Seconds since the piece began.
  int pitch = 60, velocity = 80, channel = 0, program = 0;
};

struct NoteStreamOptions {
  double bpm = 120;  // The host's tempo: models measure rhythm in beats.
  std::size_t most_notes = 100'000;

  bool in_range() const {
    return bpm >= 10 && bpm <= 1000 && most_notes > 0 && most_notes <= 1 << 24;
  }
};

/// Gathers the notes of a piece for a model of MIDI, such as a composer model, to judge whole.
///
/// `push` does not allocate, lock or call the system. `prediction` and `scores` allocate, so they
/// belong on another thread, where they may run while notes are being pushed.
class NoteStream {
 public:
  explicit NoteStream(nn::ModelFile model, const NoteStreamOptions& options = {});

  enum class Outcome { taken, invalid, full };
  /// Notes may come in any order. A value outside MIDI's range, or a time outside 0 to 24 hours, is
  /// invalid.
  Outcome push(const PlayedNote& note);
  /// For the notes so far, as for a file of them. It has no label while they are too few, or only
  /// a scale or an arpeggio.
  Prediction prediction() const;
  /// Its score for each label, or none if it has no label.
  std::vector<float> scores() const;
  /// Starts a new piece. No other call may be under way.
  void reset() { count_ = 0; }

 private:
  nn::ModelFile model_;
  const Recipe* recipe_;
  midi::Tempo tempo_;
  std::vector<midi::Note> notes_;
  std::atomic<std::size_t> count_ = 0;
};

}  // namespace neuma::embed
