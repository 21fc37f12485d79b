// From a score's notes to the voices of a grid.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/chorale/grid.h>

namespace neuma::chorale {

using Voice = std::vector<midi::Note>;  // By start.

/// The score's pitched tracks if there are four, else its channels if there are four, else its
/// parts. They are top down: in the file's order, unless that starts lower than it ends.
std::vector<Voice> voices_of(const midi::Score& score);

/// Where a grid's steps lie in a score.
struct Timeline {
  std::vector<double> ticks;  // The start of each step, and the end of the last.
  std::vector<Metadata> metadata;

  int steps() const { return static_cast<int>(metadata.size()); }
  /// The number of the nearest of `ticks`.
  int step_at(midi::Ticks time) const;
};

enum class Beat {
  quarter,  // A step is always a sixteenth note.
  felt      // In 6/8, 9/8 and 12/8, a beat's four steps are two eighths and two sixteenths.
};

/// From tick 0 until `end`, with the score's metre, key signatures and "fermata" markers. Tick 0
/// is at `position` in its bar, unless a short first bar shows a pick-up.
Timeline timeline_of(const midi::Score& score, midi::Ticks end, Beat beat, int position = 0);
void mark_fermatas(Timeline& timeline, const midi::Score& score);
void mark_fermata(std::span<Metadata> metadata, int step);
/// Throws if there are more than `most_steps`.
void check_length(double steps);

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
