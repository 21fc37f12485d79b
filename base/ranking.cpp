#include <neuma/base/ranking.h>

#include <algorithm>
#include <cmath>

namespace neuma {

std::vector<std::size_t> largest_first(std::span<const double> values, std::size_t count) {
  std::vector<std::size_t> places;
  places.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) places.push_back(i);
  }
  std::sort(places.begin(), places.end(), [&](std::size_t a, std::size_t b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  });
  places.resize(std::min(count, places.size()));
  return places;
}

std::vector<std::size_t> largest_first(std::span<const float> values, std::size_t count) {
  return largest_first(std::vector<double>(values.begin(), values.end()), count);
}

double quantile(std::span<const double> ordered, double share) {
  const double place = share * (ordered.size() - 1);
  const std::size_t below = place, above = std::min(below + 1, ordered.size() - 1);
  return ordered[below] + (place - below) * (ordered[above] - ordered[below]);
}

std::vector<double> sorted(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace neuma
