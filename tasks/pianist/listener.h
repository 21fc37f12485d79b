// What the events so far determine, put so that a small network need not learn to work it out.
#pragma once

#include <neuma/tasks/pianist/describer.h>
#include <neuma/tasks/pianist/memory.h>

namespace neuma::pianist {

Vocabulary vocabulary();

/// A place in a piece. It is small, so a copy serves as a bookmark.
class Listener {
 public:
  /// The memory must outlive it, and be given each event first. It may know the rest of the piece:
  /// the listener reads only what has happened.
  explicit Listener(const Memory& memory);

  void hear(Event event);
  /// The network's input after at least one event, for the piece moved by some semitones.
  void describe(int semitones, float* facts, float* pointers) const;

  /// Whether `to_events` could write this event next.
  bool allows(Event event) const;
  int now() const { return now_; }
  bool sounds(int pitch) const { return sounding_[pitch]; }
  /// Ticks since this pitch, or any, was last struck; or else since the start.
  int since_strike(int pitch) const;
  int since_strike() const { return now_ - (notes_ > 0 ? note(0).start : 0); }

 private:
  friend class Description;
  /// Counting back from the latest, which is 0.
  const Strike& note(int back) const { return memory_->notes()[notes_ - 1 - back]; }

  const Memory* memory_;
  Event last_, before_last_;
  int now_ = 0, notes_ = 0, bin_ = -1;
  int last_on_ = -1, last_off_ = -1;  // Pitches, within this tick.
  std::array<int, midi::pitch_count> latest_;
  std::array<bool, midi::pitch_count> sounding_{};
  std::array<int, 7> chords_{};  // When the last groups of notes began, the latest first.
  int chord_size_ = 0;
  int last_damping_ = 0;  // When three notes last ended at once.
  int releases_ = 0;      // Within this tick.
  // Running means, times 256.
  int mean_bin_ = 256 * velocity_bins / 2, mean_gap_ = 256 * 12;
  std::array<int, 12> class_shares_{};
};

}  // namespace neuma::pianist
