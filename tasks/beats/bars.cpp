#include <neuma/base/math.h>
#include <neuma/tasks/beats/bars.h>

#include <algorithm>

namespace neuma::beats {
namespace {

struct Place {
  Count count;
  double cost;  // Of a bar that starts here, in nats: 4 is the likeliest length.
};
constexpr double for_first_beat = 0.5;

std::vector<Place> all_places() {
  constexpr std::pair<int, double> metres[] = {{4, 0}, {3, 0.2}, {2, 1.5}, {5, 1.5}, {7, 2}};
  std::vector<Place> places;
  for (const auto& [length, cost] : metres) {
    for (int position = 1; position <= length; ++position)
      places.push_back({{position, length}, cost});
  }
  return places;
}

/// The log odds of a downbeat, less their mean, so that even accents favour no length of bar.
std::vector<double> accents_of(std::span<const Tick> ticks) {
  std::vector<double> accents;
  double sum = 0;
  for (const Tick& tick : ticks)
    sum += accents.emplace_back(math::log((tick.downbeat + 0.02) / (1.02 - tick.downbeat)));
  for (double& accent : accents) accent -= sum / static_cast<double>(ticks.size());
  return accents;
}

}  // namespace

std::vector<Count> count_bars(std::span<const Tick> ticks, double change_cost) {
  const std::vector<Place> places = all_places();
  const std::vector<double> accents = accents_of(ticks);
  const std::size_t size = places.size();
  std::vector<double> scores(size), before(size);
  std::vector<std::uint8_t> from(ticks.size() * size);
  for (std::size_t n = 0; n < ticks.size(); ++n) {
    std::swap(scores, before);
    const std::size_t best = std::max_element(before.begin(), before.end()) - before.begin();
    for (std::size_t s = 0; s < size; ++s) {
      const auto [position, length] = places[s].count;
      std::size_t last = position == 1 ? s + length - 1 : s - 1;
      scores[s] = n == 0 ? -places[s].cost : before[last];
      if (position == 1) {
        if (before[best] - change_cost > scores[s]) scores[s] = before[last = best] - change_cost;
        scores[s] += accents[n] - places[s].cost + (n == 0 ? for_first_beat : 0);
      }
      from[n * size + s] = static_cast<std::uint8_t>(last);
    }
  }
  std::vector<Count> counts(ticks.size());
  std::size_t s = std::max_element(scores.begin(), scores.end()) - scores.begin();
  for (std::size_t n = ticks.size(); n-- > 0; s = from[n * size + s]) counts[n] = places[s].count;
  return counts;
}

}  // namespace neuma::beats
