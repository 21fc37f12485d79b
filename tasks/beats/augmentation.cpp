#include <neuma/base/math.h>
#include <neuma/tasks/beats/augmentation.h>
#include <neuma/tasks/beats/sounds.h>

#include <algorithm>

namespace neuma::beats {
namespace {

float power_of(double decibels) { return static_cast<float>(math::pow(10, decibels / 10)); }

/// Gains with a tilt and two ripples, each of up to so many decibels.
Frame random_curve(double decibels, Random& random) {
  std::array<double, 3> depths, phases;
  for (double& depth : depths) depth = random.uniform(-decibels, decibels);
  for (double& phase : phases) phase = random.uniform(0, 2);
  Frame gains;
  for (std::size_t b = 0; b < frame_size; ++b) {
    // The semitones lie in the lower half of the mel bands.
    const double x = b < bands ? static_cast<double>(b) / bands
                               : 0.5 * static_cast<double>(b - bands) / semitones;
    gains[b] =
        power_of(depths[0] * (2 * x - 1) + 0.7 * depths[1] * math::sin_pi(3 * x + phases[1]) +
                 0.4 * depths[2] * math::sin_pi(9 * x + phases[2]));
  }
  return gains;
}

/// Factors with a mean of 1, as the power of noise in a band has from frame to frame.
Frame flicker(Random& random) {
  static const std::vector<float> table = [] {
    Random own(1);
    std::vector<float> values(1 << 14);
    for (float& value : values) value = static_cast<float>(math::exp(0.7 * own.normal() - 0.245));
    return values;
  }();
  Frame factors;
  std::copy_n(&table[random.below(table.size() - frame_size)], frame_size, factors.data());
  return factors;
}

void reverberate(std::span<Frame> powers, Random& random) {
  const float kept = power_of(-60 / (frame_rate * random.uniform(0.3, 2.5)));
  const float wet = power_of(random.uniform(-12, 6));
  Frame tail{};
  for (Frame& frame : powers) {
    const Frame factors = flicker(random);
    for (std::size_t b = 0; b < frame_size; ++b) {
      const float direct = frame[b];
      frame[b] = (direct + wet * tail[b] * factors[b]) / (1 + wet);
      tail[b] = kept * tail[b] + (1 - kept) * direct + 1e-20F;  // No denormals.
    }
  }
}

/// Voices and bows are less steady than a synthesiser's tones.
void roughen(std::span<Frame> powers, Random& random) {
  const auto depth = static_cast<float>(random.uniform(0, 0.7));
  for (Frame& frame : powers) {
    const Frame factors = flicker(random);
    for (std::size_t b = 0; b < bands; ++b) frame[b] *= 1 + depth * (factors[b] - 1);
  }
}

/// In a real band, notes ring on, beat against each other, and stray from their semitones.
void muddy(std::span<Frame> powers, Random& random) {
  const auto spill = static_cast<float>(0.04 * random_factor(6, random));
  Frame factors{}, strays{};
  for (std::size_t t = 0; t < powers.size(); ++t) {
    if (t == 0 || random.below(8) == 0) factors = flicker(random);
    if (t == 0 || random.below(12) == 0) strays = flicker(random);
    float* const notes = &powers[t][bands];
    float around = notes[0];
    for (std::size_t p = 0; p < semitones; ++p) {
      around += 0.2F * (notes[p] - around);
      notes[p] = notes[p] * factors[p] + spill * around * strays[p] * strays[p] * strays[p];
    }
  }
}

void compress(std::span<Frame> powers, Random& random) {
  const auto amount = static_cast<float>(random.uniform(0.3, 3));
  float envelope = 1;
  for (Frame& frame : powers) {
    float mean = 0;
    for (std::size_t b = 0; b < bands; ++b) mean += frame[b] / bands;
    envelope = std::max(mean, 0.85F * envelope + 1e-20F);
    const float gain = (1 + amount) / (1 + amount * envelope);
    for (float& power : frame) power *= gain;
  }
}

void add_noise(std::span<Frame> powers, Random& random) {
  Frame colour = random_curve(10, random);
  const float level = power_of(random.uniform(-60, -12));
  for (float& gain : colour) gain *= level;
  for (Frame& frame : powers) {
    const Frame factors = flicker(random);
    for (std::size_t b = 0; b < frame_size; ++b) frame[b] += colour[b] * factors[b];
  }
}

void equalise(std::span<Frame> powers, Random& random) {
  Frame gains = random_curve(9, random);
  const std::size_t top = random.below(3) == 0 ? 52 + random.below(bands - 52) : bands;
  const std::size_t bottom = random.below(4) == 0 ? random.below(10) : 0;
  const std::size_t notch = random.below(4 * bands), notch_end = notch + 3 + random.below(12);
  for (std::size_t b = 0; b < bands; ++b) {
    if (b >= notch && b < notch_end) gains[b] *= 0.01F;
    if (b > top)
      gains[b] *= power_of(-15.0 * static_cast<double>(std::min<std::size_t>(b - top, 6)));
    if (b < bottom) gains[b] *= power_of(-4.0 * static_cast<double>(bottom - b));
  }
  for (Frame& frame : powers) {
    for (std::size_t b = 0; b < frame_size; ++b) frame[b] *= gains[b];
  }
}

}  // namespace

void soften(std::span<Frame> powers, Random& random) {
  // A morphological opening: the least of each run of frames, and then the most of those.
  const std::size_t run = 4 + random.below(9);
  const float rest = power_of(random.uniform(-25, -8));
  std::vector<Frame> held(powers.begin(), powers.end());
  for (std::size_t n = 1; n < run; ++n) {
    for (std::size_t t = 0; t + 1 < held.size(); ++t) {
      const Frame next = held[t + 1];
      for (std::size_t b = 0; b < bands; ++b) held[t][b] = std::min(held[t][b], next[b]);
    }
  }
  for (std::size_t t = 0; t < powers.size(); ++t) {
    Frame most{};
    for (std::size_t n = 0; n < run && n <= t; ++n) {
      for (std::size_t b = 0; b < bands; ++b) most[b] = std::max(most[b], held[t - n][b]);
    }
    for (std::size_t b = 0; b < bands; ++b) powers[t][b] = 2 * (most[b] + rest * powers[t][b]);
  }
}

void degrade(std::span<Frame> powers, Random& random) {
  if (random.below(3) > 0) muddy(powers, random);
  if (random.below(2) == 0) roughen(powers, random);
  if (random.below(2) == 0) reverberate(powers, random);
  if (random.below(3) == 0) compress(powers, random);
  if (random.below(2) == 0) add_noise(powers, random);
  equalise(powers, random);
}

}  // namespace neuma::beats
