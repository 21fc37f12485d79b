// Music as it stands on a page, and the steps that lead there from a score, in their order.
#pragma once

#include <neuma/midi/musicxml.h>

#include <span>

namespace neuma::midi::notation {

/// Times are in these divisions of a quarter note. A 64th has 3, and a triplet 32nd has 4.
inline constexpr int quarter = 48;

struct Tone {
  double on = 0, off = 0;  // As played.
  int start = 0, end = 0;  // As written.
  int pitch = 0;
  int fifths = 0;  // Its name, as a place on the line of fifths: F is -1, C is 0, F sharp is 6.
  int staff = 0;   // Among those of all players.
  enum class Hand { unknown, right, left } hand = Hand::unknown;
  bool is_typed = false;  // Whether most notes of its part lie on a grid.

  int letter() const { return (4 * fifths % 7 + 7) % 7; }  // C is 0, and B is 6.
  int alteration() const { return (fifths + 22) / 7 - 3; }
  int octave() const { return (pitch - alteration() + 12) / 12 - 2; }
  /// In lines and spaces above the lowest C.
  int height() const { return 7 * (octave() + 2) + letter(); }
};

struct Bar {
  int downbeat = 0;
  int start = 0, end = 0;  // A pick-up starts after its downbeat, and the last bar then ends early.
  int numerator = 4, denominator = 4;
  KeySignature key;
  double bpm = 0;  // Quarter notes a minute.
  std::string words;

  int length() const { return 4 * quarter * numerator / denominator; }
  bool is_compound() const { return numerator % 3 == 0 && (numerator > 3 || denominator > 4); }
  int beat() const { return 4 * quarter / denominator * (is_compound() ? 3 : 1); }
  /// The stretch that is divided evenly in one way: by twos, or as a triplet.
  int cell() const {
    return denominator <= 4 || (length() % quarter == 0 && !is_compound())
               ? quarter
               : 4 * quarter / denominator;
  }
};

struct Chord {
  int start = 0, end = 0;
  std::vector<Tone> tones;  // From the top down.
  bool has_fermata = false;
  std::string lyric;
};
using Voice = std::vector<Chord>;  // One chord after another.
using Staff = std::vector<Voice>;

struct Player {
  std::string name;
  int program = 0;
  std::vector<Staff> staves;
};

/// A track of such a name has a staff to itself.
inline constexpr std::string_view singers[] = {"Soprano", "Alto", "Tenor", "Bass"};

struct Sheet {
  std::vector<Bar> bars;
  std::vector<Player> players;
};

Sheet sheet_of(const Score& score, Staves layout);

/// The bar that holds a time, or else the nearest.
std::size_t bar_at(std::span<const Bar> bars, double time);

/// Moves freely played music onto the beats that a listener would tap, at one tempo.
Score without_rubato(Score score);

// The tones of these four steps are in the order of their onsets, and then from the bottom up.

/// Gives each tone a hand. One that it has already stays, unless that hand cannot reach it.
void share_between_hands(std::span<Tone> tones);
/// Sets the starts and ends of one staff's tones. Within a cell, all are multiples of 3 or of 4.
void quantize(std::span<Tone> tones, std::span<const Bar> bars);
/// Names the tones of all staves.
void spell(std::span<Tone> tones, std::span<const Bar> bars);
Staff voices_of(std::span<const Tone> tones);

/// One note, chord or rest as it is drawn. A `Chord` may need several, with ties.
struct Value {
  const Chord* chord = nullptr;  // None for a rest.
  int start = 0, end = 0;
  int triplet_start = 0, triplet_end = 0;  // Equal outside a triplet.
  int beamed = 0;                          // Values with the same number above 0 share a beam.

  bool is_triplet() const { return triplet_start != triplet_end; }
  int written() const { return is_triplet() ? (end - start) * 3 / 2 : end - start; }
  bool is_dotted() const { return written() % 9 == 0; }
  /// 1 for an eighth, 2 for a sixteenth; 0 for a quarter, -1 for a half.
  int flags() const;
};

/// They fill the bar.
std::vector<Value> values_of(const Voice& voice, const Bar& bar);

}  // namespace neuma::midi::notation
