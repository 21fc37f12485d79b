#include <neuma/base/math.h>
#include <neuma/tasks/beats/augmentation.h>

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
  for (std::size_t b = 0; b < bands; ++b) {
    const double x = static_cast<double>(b) / bands;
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
  std::copy_n(&table[random.below(table.size() - bands)], bands, factors.data());
  return factors;
}

void reverberate(std::span<Frame> powers, Random& random) {
  const float kept = power_of(-60 / (frame_rate * random.uniform(0.3, 2.5)));
  const float wet = power_of(random.uniform(-12, 6));
  Frame tail{};
  for (Frame& frame : powers) {
    const Frame factors = flicker(random);
    for (std::size_t b = 0; b < bands; ++b) {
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

void compress(std::span<Frame> powers, Random& random) {
  const auto amount = static_cast<float>(random.uniform(0.3, 3));
  float envelope = 1;
  for (Frame& frame : powers) {
    float mean = 0;
    for (const float power : frame) mean += power / bands;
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
    for (std::size_t b = 0; b < bands; ++b) frame[b] += colour[b] * factors[b];
  }
}

void equalise(std::span<Frame> powers, Random& random) {
  Frame gains = random_curve(9, random);
  const std::size_t top = random.below(3) == 0 ? 52 + random.below(bands - 52) : bands;
  const std::size_t bottom = random.below(4) == 0 ? random.below(10) : 0;
  for (std::size_t b = 0; b < bands; ++b) {
    if (b > top)
      gains[b] *= power_of(-15.0 * static_cast<double>(std::min<std::size_t>(b - top, 6)));
    if (b < bottom) gains[b] *= power_of(-4.0 * static_cast<double>(bottom - b));
  }
  for (Frame& frame : powers) {
    for (std::size_t b = 0; b < bands; ++b) frame[b] *= gains[b];
  }
}

}  // namespace

void degrade(std::span<Frame> powers, Random& random) {
  if (random.below(2) == 0) roughen(powers, random);
  if (random.below(2) == 0) reverberate(powers, random);
  if (random.below(3) == 0) compress(powers, random);
  if (random.below(2) == 0) add_noise(powers, random);
  equalise(powers, random);
}

}  // namespace neuma::beats
