// The even pulse on which notes start, if there is one.
//
// Onsets t_1 .. t_n keep to a pulse of frequency f as far as their phases agree:
//
//     R(f) = | sum of exp(2 pi i f t_k) | / n,
//
// which is 1 for exact timing, and about 1 / sqrt(n) for none.
#pragma once

#include <optional>
#include <span>

namespace neuma::midi {

/// It beats at origin + k period, for whole k. Both are in the score's quarter notes.
struct Pulse {
  double origin = 0, period = 1;
  bool has_own_tempo = true;  // Whether it divides the score's quarter note.
  bool is_typed = false;      // Whether the onsets lie on the score's own grid, to the tick.
};

/// Of rising onsets, in quarter notes that last about `seconds`. Where the pulse changes, it is the
/// last one. Empty for free playing.
std::optional<Pulse> find_pulse(std::span<const double> onsets, double seconds);

}  // namespace neuma::midi
