// Counts beats in bars, by the Viterbi algorithm over the length of the bar and the place in it.
#pragma once

#include <neuma/tasks/beats/decoder.h>

namespace neuma::beats {

struct Count {
  int position = 1, beats_per_bar = 4;
};

/// For each beat of an unbroken run. Bars have 2, 3, 4, 5 or 7 beats, and change at that cost in
/// nats.
std::vector<Count> count_bars(std::span<const Tick> ticks, double change_cost);

}  // namespace neuma::beats
