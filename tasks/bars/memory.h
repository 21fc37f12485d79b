// A piece so far, event by event, and for each note the earlier places that it seems to repeat.
#pragma once

#include <neuma/tasks/bars/piece.h>
#include <neuma/tasks/pianist/memory.h>

namespace neuma::bars {

/// Keys that are down, and the last chords, are sought among so many.
inline constexpr int recent_notes = 40;

/// Where a piece stands after an event.
struct Step {
  int event, now;
  int notes;  // Those struck. After a pitch, the last one's length is still to come.
  /// The records so far: of pitch, and of keys that were down at once.
  std::uint8_t lowest = 127, highest = 0, most_keys = 0;
};

/// The music so many ticks ago, as a guess at what comes now.
struct Repeat {
  static constexpr int grades = 6;
  std::int16_t lag = 0;     // Zero for none.
  std::uint8_t grade = 0;   // The higher, the better it has foretold the last notes.
  std::uint8_t streak = 0;  // The notes in a row that it has foretold exactly.
};

/// One and two beats ago; one, two and four bars ago; and the bars that best foretold the last few
/// notes, and the last few dozen.
using Repeats = std::array<Repeat, 7>;
inline constexpr std::size_t best_repeat = 5;

class Memory {
 public:
  explicit Memory(const Heading& heading);
  void add(int event);

  const Heading& heading() const { return heading_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Note>& notes() const { return notes_; }
  const Repeats& repeats(int note) const { return repeats_[note]; }
  /// The notes that were reached by the same intervals, in whatever rhythm and key.
  const auto& echoes(int note) const { return pitches_.notes()[note].echoes; }

 private:
  struct Lag {
    int ticks;
    std::size_t cursor = 0;  // The first note that is not further back than that.
    int lately = 0, steadily = 0, streak = 0;
  };
  void compare_last_note();
  int keys_down() const;

  Heading heading_;
  std::vector<Step> steps_;
  std::vector<Note> notes_;
  std::vector<Repeats> repeats_;
  std::vector<Lag> lags_;
  pianist::Memory pitches_;
};

}  // namespace neuma::bars
