// A score as sheet music, in MusicXML 4.0.
//
//     write_file("song.musicxml", midi::to_musicxml(midi::read("song.mid"), "Song"));
#pragma once

#include <neuma/midi/score.h>

#include <string_view>

namespace neuma::midi {

enum class Staves {
  /// The parts of one instrument are joined, and a keyboard has a staff for each hand. Tracks named
  /// Soprano, Alto, Tenor or Bass stay apart.
  by_instrument,
  by_part
};

/// Typed notes keep their times, and played ones are quantized. Drums are left out. Throws if there
/// is no pitched note, or past 100,000 quarter notes or 500,000 bars on all staves together.
std::string to_musicxml(const Score& score, std::string_view title,
                        Staves staves = Staves::by_instrument);

}  // namespace neuma::midi
