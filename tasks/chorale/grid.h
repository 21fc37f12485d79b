// Four voices on a grid of sixteenth notes, as in Hadjeres, Pachet and Nielsen, "DeepBach: a
// Steerable Model for Bach Chorales Generation". In each step a voice has one symbol: the pitch of
// a note that starts, `hold` where one goes on, or `rest`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace neuma::chorale {

inline constexpr int voice_count = 4;
inline constexpr int soprano = 0, alto = 1, tenor = 2, bass = 3;
inline constexpr std::string_view voice_names[] = {"soprano", "alto", "tenor", "bass"};
/// The mean pitches of a choir.
inline constexpr int usual_pitches[] = {70, 65, 60, 52};
/// A gap is filled step by step, and each step in this order.
inline constexpr int writing_order[] = {soprano, bass, alto, tenor};
inline constexpr int steps_per_beat = 4;
/// 4,096 bars of four beats.
inline constexpr int most_steps = 1 << 16;

/// Below `hold`, a MIDI pitch.
using Symbol = std::uint8_t;
inline constexpr Symbol hold = 128, rest = 129;
inline constexpr int symbol_count = 130;
/// No piece has these: they stand for what is hidden or not yet written, and what is past an end.
inline constexpr Symbol unknown = 130, outside = 131;

constexpr bool is_pitch(int symbol) { return symbol < hold; }
constexpr int pitch_class(int interval) { return (interval % 12 + 12) % 12; }

/// Whether two voices that move from a to b and from c to d make parallel fifths or octaves.
constexpr bool are_parallel(int a, int b, int c, int d) {
  const int before = (a > c ? a - c : c - a) % 12;
  const int after = (b > d ? b - d : d - b) % 12;
  return (b - a) * (d - c) > 0 && before == after && (before == 0 || before == 7);
}

using Chord = std::array<Symbol, voice_count>;
inline constexpr Chord silence = {rest, rest, rest, rest};

/// What a score says about a step, apart from its notes.
struct Metadata {
  static constexpr int no_key = 8;

  int position = 0;      // In the bar, in steps.
  int bar = 16;          // The bar's steps.
  bool fermata = false;  // In the first beat of a note that ends a phrase.
  int sharps = no_key;   // The key signature, from -7 to 7.

  int in_beat() const { return position % steps_per_beat; }
};

/// A key signature after a transposition, spelled with 5 flats to 6 sharps.
constexpr int transposed_key(int sharps, int semitones) {
  if (semitones == 0 || sharps == Metadata::no_key) return sharps;
  return pitch_class(sharps + 7 * semitones + 5) - 5;
}

/// One voice in one step.
struct Place {
  int step = 0, voice = 0;
};

struct Range {
  int low = 127, high = 0;

  bool has(int pitch) const { return pitch >= low && pitch <= high; }
};
using Ranges = std::array<Range, voice_count>;
/// C4 to G5, F3 to D5, C3 to A4 and E2 to E4.
inline constexpr Ranges choir_ranges = {{{60, 79}, {53, 74}, {48, 69}, {40, 64}}};

struct Grid {
  static constexpr std::size_t columns = voice_count + 4;

  std::vector<Chord> chords;
  std::vector<Metadata> metadata;  // For each chord.
  int made_up = -1;                // In a variation, the voice that is not the composer's.

  int steps() const { return static_cast<int>(chords.size()); }
  Symbol& operator[](Place place) { return chords[place.step][place.voice]; }
  Symbol operator[](Place place) const { return chords[place.step][place.voice]; }
  /// The symbol that a `hold` here continues; any other symbol is itself. A note that started
  /// further back than an `Excerpt` reaches is `unknown`.
  Symbol sounding(Place place) const;

  /// As a sample of a data set, [steps, columns], and back.
  std::vector<float> values() const;
  static Grid from(std::span<const float> values);
};

/// Each voice's lowest and highest pitch.
Ranges ranges_of(std::span<const Grid> pieces);
/// The transpositions, in semitones, that keep every voice of a piece within its range.
Range transpositions(const Grid& piece, const Ranges& ranges);

/// All that a network may know when it predicts a place: a copy of the steps around it, from which
/// the place's own symbol is erased. Steps count from the place.
class Excerpt {
 public:
  static constexpr int reach = 256;

  Excerpt(const Grid& grid, Place place, int semitones = 0);

  int voice() const { return voice_; }
  /// By which its notes are transposed.
  int semitones() const { return semitones_; }
  /// The piece's first and last step within reach.
  int first() const { return first_; }
  int last() const { return last_; }
  const Chord& operator[](int step) const { return chords_[reach + step]; }
  /// Null past the ends.
  const Metadata* metadata(int step) const {
    return step >= first_ && step <= last_ ? metadata_ + step : nullptr;
  }
  /// Makes a voice `unknown` from step `begin` to before `end`.
  void hide(int voice, int begin, int end);
  /// Moves the last note that a voice started before the place, if there is one.
  void bend_last_note(int voice, int semitones);

 private:
  std::array<Chord, 2 * reach + 1> chords_;
  const Metadata* metadata_;
  int voice_, first_, last_, semitones_;
};

}  // namespace neuma::chorale
