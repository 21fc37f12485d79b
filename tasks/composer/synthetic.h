// Made-up pieces in four styles, which stand in for composers in the examples and tests.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::composer {

enum class Style { hymn, invention, sonatina, waltz };

/// The seed picks the key, tempo, loudness, length, chords and tune.
midi::Score synthetic_piece(Style style, std::uint64_t seed);

/// Writes a sub-folder of MIDI files for each style: `least` waltzes, and more of the others, so
/// that the classes are uneven, as real ones are. A file that is there already stays. Returns
/// `folder`.
std::string write_synthetic_pieces(const std::string& folder, std::size_t least = 30);

}  // namespace neuma::composer
