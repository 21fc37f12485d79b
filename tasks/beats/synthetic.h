// Synthetic examples of what collections of MIDI songs lack: metronomes, the loops of dance music,
// and sound with no pulse.
#pragma once

#include <neuma/base/random.h>
#include <neuma/midi/score.h>

namespace neuma::beats {

enum class Groove { house, drum_and_bass, hip_hop, ballad, reggae, metal, swing, shuffle, waltz };

/// Drums, a bass and chords, which start on a downbeat. A beat is a quarter note.
midi::Score groove(Groove style, double tempo, double seconds, Random& random);

/// A packed `Example` of any of these kinds.
std::vector<float> synthetic_example(Random& random);

}  // namespace neuma::beats
