// Examples from MIDI: the synthesiser plays it, and its tempo map says where the beats are.
#pragma once

#include <neuma/base/random.h>
#include <neuma/midi/score.h>
#include <neuma/tasks/beats/annotation.h>

namespace neuma::beats {

/// A packed `Example` of about so many seconds from within a piece. Empty if none is found whose
/// notes keep to the tempo map. Its beats have no positions if the notes speak against the bars.
std::vector<float> render_excerpt(const midi::Score& score, double seconds);

/// A packed `Example` of the first seconds of a score, with other timbres and timing for each draw.
std::vector<float> render(midi::Score score, std::vector<Beat> beats, double seconds,
                          Random& random);

}  // namespace neuma::beats
