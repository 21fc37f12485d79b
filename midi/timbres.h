// What the synthesiser's instruments sound like.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

inline constexpr int most_partials = 16;

/// A sine wave that dies away.
struct Partial {
  double hertz, amplitude;
  double decay;  // The amplitude falls by a factor of e^decay each second.
};

struct Sound {
  std::vector<Partial> partials;
  double attack = 0.002;  // Seconds to rise.
  double release = 0;     // The decay once the note has ended. Drums have none: they ring on.
  double noise = 0, noise_decay = 0;
  double noise_hertz = 0;  // The noise lies above this.
};

/// By the General MIDI family of the note's program, or by its drum key.
Sound sound_of(const Note& note);

}  // namespace neuma::midi
