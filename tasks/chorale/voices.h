// From a score's notes to the voices of a grid.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/chorale/grid.h>

#include <optional>

namespace neuma::chorale {

using Voice = std::vector<midi::Note>;  // By start.

inline double start_of(const midi::Note& note) { return static_cast<double>(note.start.count); }
/// After the start of every note, and no earlier than its end.
midi::Ticks end_of(const Voice& notes);
double mean_pitch(const Voice& notes);
/// The median of the ticks from one note to the next.
double usual_length(const Voice& notes);

/// The score's pitched tracks if there are four, else its channels if there are four, else its
/// parts. They are top down: in the file's order, unless that starts lower than it ends.
std::vector<Voice> voices_of(const midi::Score& score);

/// Where the steps of a beat of three parts start, as shares of it.
inline constexpr double in_thirds[] = {0, 1.0 / 3, 2.0 / 3, 5.0 / 6};

/// Where a grid's steps lie in a score.
struct Timeline {
  std::vector<double> ticks;  // The start of each step, and the end of the last.
  std::vector<Metadata> metadata;

  int steps() const { return static_cast<int>(metadata.size()); }
  /// The number of the nearest of `ticks`.
  int step_at(midi::Ticks time) const;
};

/// How a tune moves, from which follows the beat that a choir feels under it.
struct Pace {
  double seconds;  // Of a sixteenth.
  double usual;    // The sixteenths of the usual note.
};

/// Until `end`, with the score's metre, key signatures and "fermata" markers. A short first bar is
/// a pick-up. Without a pace, a step is a sixteenth. With one, it is a quarter of the beat that is
/// felt, or in a beat of three parts, the first, the second, or half of the third; and steps before
/// tick 0 complete a pick-up's bar.
Timeline timeline_of(const midi::Score& score, midi::Ticks end, std::optional<Pace> pace = {});
void mark_fermata(std::span<Metadata> metadata, int step);

/// What a grid cannot hold.
struct Losses {
  std::size_t notes = 0;         // All that there were.
  std::size_t moved = 0;         // To the nearest step.
  std::size_t double_stops = 0;  // Dropped, for the outer note of the same voice.
  std::size_t crowded = 0;       // Dropped, for a note that starts nearer to the same step.

  void operator+=(const Losses& other);
  std::string text() const;
};

/// Writes a voice's notes and rests. A note ends where the next begins.
void write_voice(Grid& grid, int voice, const Voice& notes, const Timeline& timeline,
                 Losses& losses);

/// Throws unless the score has four voices.
Grid grid_of(const midi::Score& score, Losses& losses);

}  // namespace neuma::chorale
