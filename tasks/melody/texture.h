// What the lifter knows of each note of a strand: its place in its chord, the notes that lead to it
// and from it, and how like it is to the notes that are so far believed to be the tune. Pitches are
// intervals and times are ratios, so neither key nor tempo counts.
#pragma once

#include <neuma/nn/tensor.h>
#include <neuma/tasks/melody/strands.h>

namespace neuma::melody {

class Texture {
 public:
  static constexpr std::size_t feature_count = 50;

  /// There must be a note.
  Texture(const Notes& notes, int ppq);

  /// Notes that start together have the same number. Numbers rise with time.
  std::size_t chord_of(std::size_t note) const { return notes_[note].chord; }
  /// 1 for each note that has none above it as it starts, else 0: the first belief.
  std::vector<float> skyline() const;
  /// [notes, feature_count], given each note's probability of being in the tune.
  nn::Tensor features(std::span<const float> beliefs) const;

 private:
  struct Event {
    double start;
    float length, pitch, velocity;
    std::size_t chord;
    float covered = 0, chordal = 0, stepwise = 0;  // From 0 to 1.
  };
  class Row;

  std::span<const Event> around(std::size_t note) const;
  void add_chord(std::size_t note, Row& row) const;
  void add_voice_leading(std::size_t note, Row& row) const;
  void add_register(std::size_t note, Row& row) const;
  void add_tune(std::size_t note, std::span<const float> beliefs, Row& row) const;

  std::vector<Event> notes_;
  std::vector<double> chord_starts_;
  nn::Tensor fixed_;  // [notes, feature_count], with the features that no belief changes.
  float pace_ = 1;    // The median time from chord to chord. All times are in beats.
};

}  // namespace neuma::melody
