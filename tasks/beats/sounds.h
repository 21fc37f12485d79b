// Synthetic sound that needs no notes: clicks, and what has no pulse.
#pragma once

#include <neuma/base/random.h>

#include <span>
#include <vector>

namespace neuma::beats {

/// Adds a sine wave that dies away, by e in `decay` seconds, and starts at sample `start`. That may
/// lie before the samples, which have the given rate.
void add_click(std::span<float> samples, int rate, double start, double hertz, double level,
               double decay);

// These are at `sample_rate`, and differ with each draw.

/// A metronome's beep, a burst of noise, or the falling tone of a drum machine's kick. Two equal
/// generators give the same sound, with its frequencies times `pitch`.
std::vector<float> random_click(double pitch, Random random);
void add_coloured_noise(std::span<float> samples, Random& random);
/// Some tones with their harmonics.
void add_drone(std::span<float> samples, Random& random);
/// Syllables of uneven length, with pauses: a gliding buzz through three formants, and hisses.
void add_babble(std::span<float> samples, Random& random);

/// A draw whose logarithm is uniform, from 1 / `most` to `most`.
double random_factor(double most, Random& random);

}  // namespace neuma::beats
