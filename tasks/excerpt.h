// A few seconds of a file, to be played in a report.
#pragma once

#include <string>

namespace neuma {

/// The markup of a player, of about 90 kB, for the loudest 6 s of the 30 s from `start` in a
/// recording, or for the opening of a MIDI file. Empty for other files, and for what has no sound.
std::string excerpt_player(const std::string& path, double start);

}  // namespace neuma
