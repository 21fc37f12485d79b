// Writing the unknown places of a grid with a network, by a plan. No voice is given a rest, or a
// pitch outside the plan's range.
#pragma once

#include <neuma/tasks/chorale/network.h>
#include <neuma/tasks/chorale/plan.h>

namespace neuma::chorale {

struct Sampling {
  std::uint64_t seed = 1;
  double temperature = 1;
  /// Each parallel fifth or octave that a choice would make divides its probability by e^this.
  /// Parallels from beat to beat, crossings and wide gaps count less.
  double strictness = 10;
  /// For `fill_gaps`: how often each place is written again.
  std::size_t sweeps = 32;
  /// For `pseudo_gibbs`: single updates in all, and how many of a voice's are made at once.
  std::size_t iterations = 20'000, parallel = 16;
};

/// Writes from left to right. Then, again and again, it erases a few beats of all the free voices,
/// writes them anew between what stands on both sides, and keeps the version that the network finds
/// less surprising. Whole notes and chords thus change at once, which updates of a single step
/// cannot do. The network must be one that `fills_gaps`.
void fill_gaps(Network& network, Grid& grid, const Plan& plan, const Sampling& sampling);

/// DeepBach's sampler: from random symbols, it redraws single places while the temperature falls
/// from 1.5 times the given one.
void pseudo_gibbs(Network& network, Grid& grid, const Plan& plan, const Sampling& sampling);

}  // namespace neuma::chorale
