#include <neuma/base/math.h>
#include <neuma/tasks/beats/features.h>
#include <neuma/tasks/beats/sounds.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::beats {
namespace {

std::size_t samples_in(double seconds) { return static_cast<std::size_t>(seconds * sample_rate); }

/// A resonance that passes low frequencies unchanged.
struct Formant {
  double feedback = 0, damping = 0, last = 0, before = 0;

  void tune(double hertz, double width) {
    const double fall = math::exp(-math::pi * width / sample_rate);
    feedback = 2 * fall * math::cos_pi(2 * hertz / sample_rate);
    damping = fall * fall;
  }
  double operator()(double x) {
    before = std::exchange(last, (1 - feedback + damping) * x + feedback * last - damping * before);
    return last;
  }
};

}  // namespace

double random_factor(double most, Random& random) { return math::pow(most, random.uniform(-1, 1)); }

void add_click(std::span<float> samples, int rate, double start, double hertz, double level,
               double decay) {
  const auto size = static_cast<double>(samples.size());
  const double first = std::clamp(std::ceil(start), 0.0, size);
  const double end = std::clamp(start + 9 * decay * rate, first, size);
  const double turn = 2 * hertz / rate, fall = math::exp(-1 / (decay * rate));
  const auto at = [&](double n) {
    return level * math::exp((start - n) / (decay * rate)) * math::sin_pi(turn * (n - start));
  };
  // A damped sine obeys x[n + 1] = 2 fall cos(turn) x[n] - fall^2 x[n - 1].
  const double feedback = 2 * fall * math::cos_pi(turn);
  double x = at(first), before = at(first - 1);
  for (auto n = static_cast<std::size_t>(first); n < static_cast<std::size_t>(end); ++n) {
    samples[n] += static_cast<float>(x);
    before = std::exchange(x, feedback * x - fall * fall * before);
  }
}

std::vector<float> random_click(double pitch, Random random) {
  const std::size_t kind = random.below(4);
  const bool is_kick = kind == 0, is_noise = kind == 1, is_gated = random.below(3) == 0;
  const double hertz =
      pitch * (is_kick ? 55 * random_factor(1.4, random) : 900 * random_factor(4, random));
  const double decay =
      is_kick ? 0.07 * random_factor(2.5, random) : 0.008 * random_factor(8, random);
  const double sweep = is_kick ? random.uniform(0, 4) : 0,
               sweep_decay = 0.02 * random_factor(2, random);
  std::vector<float> samples(samples_in((is_gated ? 2 : 7) * decay));
  double phase = 0;
  for (std::size_t n = 0; n < samples.size(); ++n) {
    const double t = static_cast<double>(n) / sample_rate;
    const double wave = is_noise ? random.uniform(-1, 1) : math::sin_pi(phase);
    samples[n] = static_cast<float>(wave * (is_gated && !is_kick ? 1 : math::exp(-t / decay)));
    phase += 2 * hertz * (1 + sweep * math::exp(-t / sweep_decay)) / sample_rate;
  }
  return samples;
}

void add_coloured_noise(std::span<float> samples, Random& random) {
  const double smoothing = 0.05 * random_factor(20, random);
  double last = 0;
  for (float& sample : samples)
    sample += static_cast<float>(last += smoothing * (random.uniform(-1, 1) - last));
}

void add_drone(std::span<float> samples, Random& random) {
  for (std::size_t tones = 1 + random.below(4); tones > 0; --tones) {
    const double hertz = 180 * random_factor(4, random), decay = 20 * random_factor(8, random);
    for (std::size_t k = 1 + random.below(8); k > 0; --k)
      add_click(samples, sample_rate, 0, hertz * k, 1.0 / k, decay);
  }
}

void add_babble(std::span<float> samples, Random& random) {
  const double voice = 150 * random_factor(1.7, random), pace = random_factor(1.4, random);
  std::array<Formant, 3> tract;
  // The pitch and the formants glide towards those of each syllable.
  std::array<double, 4> hertz = {voice, 500, 1500, 2700};
  double phase = 0, level = 0, last_noise = 0;
  for (std::size_t n = 0; n < samples.size();) {
    const std::array<double, 4> goal = {voice * random_factor(1.3, random),
                                        random.uniform(270, 800), random.uniform(900, 2300),
                                        random.uniform(2400, 3300)};
    const double force = random_factor(2, random);
    const double hiss = random.below(2) == 0 ? 0.05 * random_factor(5, random) : 0;
    const double closure = random.below(3) == 0 ? 0.3 : 0;
    const double pause = random.below(10) == 0 ? random.uniform(0.1, 0.7) : 0;
    const std::size_t consonant = n + samples_in(pause);
    const std::size_t vowel = consonant + samples_in(0.07 * pace * random_factor(1.8, random));
    const std::size_t end = vowel + samples_in(0.12 * pace * random_factor(2.2, random));
    for (; n < std::min(end, samples.size()); ++n) {
      if (n % 64 == 0) {
        for (std::size_t k = 0; k < hertz.size(); ++k)
          hertz[k] += (k == 0 ? 0.03 : 0.08) * (goal[k] - hertz[k]);
        for (std::size_t k = 0; k < tract.size(); ++k) tract[k].tune(hertz[k + 1], 100 + 50.0 * k);
      }
      level += 0.003 * ((n >= vowel ? force : n >= consonant ? closure : 0) + 1e-6 - level);
      phase += hertz[0] / sample_rate;
      phase -= std::floor(phase);
      const double noise = random.uniform(-1, 1);
      const double breath = n >= consonant && n < vowel ? hiss * (noise - last_noise) : 0;
      last_noise = noise;
      samples[n] +=
          static_cast<float>(tract[2](tract[1](tract[0](level * (phase - 0.5)))) + breath);
    }
  }
}

}  // namespace neuma::beats
