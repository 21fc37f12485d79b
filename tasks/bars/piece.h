// Piano music as it is written: in bars, on a grid of sixteenths and triplet eighths, and moved to
// the key of C.
//
// As events, after Huang and Yang's "Pop Music Transformer", a note is its pitch and then its
// length. A chord goes from the top down, and a wait leads to the next.
//
//     0 to 127   a pitch      128 to 223   wait 1 to 96 ticks      224 to 319   a length of 1 to 96
#pragma once

#include <span>
#include <vector>

namespace neuma::bars {

inline constexpr int ticks_per_quarter = 12, longest_span = 96, longest_bar = 144;
inline constexpr int first_wait = 128, first_length = 224, event_count = 320;

enum class Kind { pitch, wait, length };
inline Kind kind_of(int event) {
  return event < first_wait ? Kind::pitch : event < first_length ? Kind::wait : Kind::length;
}
/// The pitch or the ticks.
inline int value_of(int event) {
  return event < first_wait ? event : (event - first_wait) % longest_span + 1;
}
inline int wait_event(int ticks) { return first_wait + ticks - 1; }

/// For a position in a bar.
inline bool is_on_grid(int position) { return position % 3 == 0 || position % 4 == 0; }

struct Note {
  int start, length, pitch;
  int velocity = 0;  // No event holds it.

  int end() const { return start + length; }
  bool operator==(const Note&) const = default;
};

/// What holds throughout a piece.
struct Heading {
  static constexpr int paces = 8;
  int bar = 48, beat = 12;  // Ticks.
  int pace = 4;             // One more for a tempo 1.4 times as fast.
  bool minor = false;
};

struct Piece {
  Heading heading;
  std::vector<Note> notes;  // By start, and from the top down. Tick 0 is a bar line.
};

std::vector<int> to_events(std::span<const Note> notes);

/// A data set holds a piece as one sample: the numbers of its heading, and then of its events.
inline constexpr std::size_t heading_size = 4;
std::vector<float> numbers_of(const Piece& piece);
Heading heading_of(std::span<const float> numbers);

/// What two hands can play, where each holds up to five keys within a tenth. Inner notes of a chord
/// that is too wide are left out, and a hand that must move lets go of its keys.
std::vector<Note> for_two_hands(std::span<const Note> notes);

}  // namespace neuma::bars
