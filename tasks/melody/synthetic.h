// Made-up songs, so that examples and tests run without any data.
#pragma once

#include <neuma/midi/key.h>

namespace neuma::melody {

struct SyntheticSong {
  midi::Score score;  // A track each for a tune named "Melody", chords, arpeggios, bass and drums.
  midi::Key key;
  int melody_channel = 0;
};

/// Key, tempo, length, channels, programs and notes all depend on `seed`.
SyntheticSong synthetic_song(std::uint64_t seed);

}  // namespace neuma::melody
