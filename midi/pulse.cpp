#include <neuma/base/math.h>
#include <neuma/midi/pulse.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace neuma::midi {
namespace {

using Onsets = std::span<const double>;

struct Phasor {
  double x = 0, y = 0;

  static Phasor of(double turns) { return {math::cos_pi(2 * turns), math::sin_pi(2 * turns)}; }
  Phasor operator*(Phasor other) const {
    return {x * other.x - y * other.y, x * other.y + y * other.x};
  }
  void operator+=(Phasor other) { *this = {x + other.x, y + other.y}; }
  double length() const { return std::sqrt(x * x + y * y); }
};

Phasor sum_of_phases(Onsets onsets, double frequency) {
  Phasor sum;
  for (const double onset : onsets) sum += Phasor::of(frequency * onset);
  return sum;
}

double coherence(Onsets onsets, double frequency) {
  return sum_of_phases(onsets, frequency).length() / static_cast<double>(onsets.size());
}

/// The top of the peak of `height` that lies within twice `step` of `x`.
template <class Height>
double climb(double x, double step, const Height& height) {
  double best = height(x);
  for (int round = 0; round < 10; ++round, step /= 2) {
    for (const double other : {x - step, x + step}) {
      const double value = height(other);
      if (value <= best) continue;
      best = value;
      x = other;
    }
  }
  return x;
}

/// A peak of R is as narrow as the onsets are far apart.
double frequency_step(Onsets onsets) { return 0.25 / (onsets.back() - onsets.front()); }

double refined(Onsets onsets, double frequency) {
  return climb(frequency, frequency_step(onsets), [&](double f) { return coherence(onsets, f); });
}

/// Exact timing agrees with every multiple of its pulse, so a slower one gets a little more credit.
double credit(double hertz) { return 1 - 0.01 * hertz; }

double strongest_frequency(Onsets onsets, double seconds) {
  constexpr double slowest = 0.9, fastest = 12;  // Hertz.
  const double step = frequency_step(onsets) / 2, lowest = slowest * seconds;
  std::vector<Phasor> sums(static_cast<std::size_t>((fastest - slowest) * seconds / step) + 1);
  for (const double onset : onsets) {
    Phasor phase = Phasor::of(lowest * onset);
    const Phasor turn = Phasor::of(step * onset);
    for (Phasor& sum : sums) {
      sum += phase;
      phase = phase * turn;
    }
  }
  double best = 0, strongest = lowest, frequency = lowest;
  for (const Phasor& sum : sums) {
    if (const double height = sum.length() * credit(frequency / seconds); height > best) {
      best = height;
      strongest = frequency;
    }
    frequency += step;
  }
  return refined(onsets, strongest);
}

bool are_typed(Onsets onsets) {
  const auto is_exact = [](double onset) {
    const auto lies_on = [&](int parts) {
      return std::abs(onset - std::round(onset * parts) / parts) < 1.0 / 90;
    };
    return lies_on(12) || lies_on(8);
  };
  return 4 * std::count_if(onsets.begin(), onsets.end(), is_exact) >= 3 * std::ssize(onsets);
}

/// Some frequency fits a few onsets by chance, and a good player keeps time for some seconds
/// unaided. So unless the tempo is the score's, only a click's exactness will do.
double least_coherence(Onsets onsets, double hertz, bool has_own_tempo) {
  const double chance = 1 / std::sqrt(static_cast<double>(onsets.size()));
  if (has_own_tempo) return std::clamp(3.5 * chance, 0.5, 0.9);
  constexpr double jitter = 0.035;  // Seconds: the deviation of a careless player.
  const double blur = math::pi * hertz * jitter;
  return std::max(std::clamp(5 * chance, 0.6, 0.9), math::exp(-2 * blur * blur));
}

}  // namespace

std::optional<Pulse> find_pulse(Onsets onsets, double seconds) {
  if (onsets.empty()) return std::nullopt;
  if (are_typed(onsets)) return Pulse{.period = 1.0 / 24, .is_typed = true};
  Onsets heard = onsets.last(std::min<std::size_t>(onsets.size(), 256));
  while ((heard.back() - heard.front()) * seconds > 60) heard = heard.subspan(1);
  if (heard.size() < 6) return std::nullopt;

  double frequency = strongest_frequency(heard, seconds);
  while (heard.size() < onsets.size()) {
    const Onsets more = onsets.last(std::min(2 * heard.size(), onsets.size()));
    const double closer = refined(more, frequency);
    if (coherence(more, closer) < 0.8 * coherence(heard, frequency)) break;
    heard = more;
    frequency = closer;
  }
  const double own = std::max(std::round(frequency), 1.0);
  const bool has_own_tempo = coherence(heard, own) > 0.95 * coherence(heard, frequency);
  if (has_own_tempo) frequency = own;
  const Phasor sum = sum_of_phases(heard, frequency);
  // Fewer onsets will do if they also have the score's phase, which chance seldom gives them.
  const auto count = static_cast<double>(heard.size());
  const bool is_on_click = has_own_tempo && sum.x > std::max(count / 2, 2.8 * std::sqrt(count));
  if (!is_on_click &&
      sum.length() / count < least_coherence(heard, frequency / seconds, has_own_tempo))
    return std::nullopt;
  const double turns = climb(0, 0.25, [&](double t) { return (sum * Phasor::of(-t)).x; });
  return Pulse{turns / frequency, 1 / frequency, has_own_tempo};
}

}  // namespace neuma::midi
