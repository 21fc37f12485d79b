// From a score whose bars are true (see midi/metre.h) to a piece.
#pragma once

#include <neuma/midi/key.h>
#include <neuma/tasks/bars/piece.h>

namespace neuma::bars {

struct Transcription {
  Piece piece;
  /// The piece's tick t is the score's origin + t scale. Music with many 32nds or sextuplets is
  /// written in doubled values, so that they lie on the grid.
  double origin = 0, scale = 1;
  int semitones = 0;  // Added to the score's pitches.
  /// The shares of the notes that lay close to the grid, and that two hands can play.
  double exact = 0, playable = 0;
};

/// Of some of a score's `pitched_notes`, at least one, in bars that go on both ways from
/// `signature`. Ornaments that are finer than the grid are left out. If the music `goes_on`, its
/// last notes are taken to last until it does.
Transcription transcribe(const midi::Score& score, std::span<const midi::Note> notes,
                         const midi::TimeSignature& signature, midi::Key key, bool goes_on = false);

/// What there is to learn from in a score: each passage in one metre that keeps to the grid and
/// suits two hands. Of a band, that is the piano's part.
std::vector<Piece> piano_pieces(const midi::Score& score);

}  // namespace neuma::bars
