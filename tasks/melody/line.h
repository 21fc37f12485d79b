// A part as a listener follows it: one top note after another. These features need no other part.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::melody {

/// Named numbers. The code that measures a feature also names it, so the two cannot drift apart.
struct Features {
  std::vector<const char*> names;
  std::vector<float> values;

  void add(const char* name, double value);
};

/// Beats from the start of the first note's bar.
class Clock {
 public:
  /// Past this many sixteenth notes, the cells wrap round: memory must not follow the ticks.
  static constexpr std::uint32_t most_cells = 1 << 16;

  /// For a piece whose onsets, drums included, lie from `first` to `last`.
  Clock(midi::Ticks first, midi::Ticks last, int ppq, double bpm);

  double beats(midi::Ticks time) const { return (time.count - origin_) * per_tick_; }
  /// The nearest sixteenth note.
  static std::uint32_t cell(double beats) {
    return static_cast<std::int64_t>(8 * beats + 1) / 2 % most_cells;
  }

  double length;  // Until a beat after the last onset.
  double seconds_per_beat;

 private:
  double per_tick_;
  std::int64_t origin_;
};

/// The notes of a part that start together.
struct Onset {
  double start, end;  // In beats.
  std::uint32_t cell;
  std::uint8_t top, velocity;  // The highest of each.
};
using Line = std::vector<Onset>;

Line line_of(const midi::Part& part, const Clock& clock);
void add_line_features(const Line& line, const Clock& clock, Features& features);

}  // namespace neuma::melody
