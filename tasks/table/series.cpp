#include <neuma/base/random.h>
#include <neuma/tasks/table/series.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace neuma::table {
namespace {

std::size_t changes_along(const Rows& order, const Answers& answers) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < order.size(); ++i)
    changes += answers.values[order[i]] != answers.values[order[i - 1]];
  return changes;
}

}  // namespace

Rows in_order(std::size_t count) {
  Rows order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Values along(const Rows& order, Series value) {
  Values values;
  for (const std::size_t row : order) values.push_back(value(row));
  return values;
}

Rows rising_order(const Values& values) {
  Rows order = in_order(values.size());
  std::erase_if(order, [&](std::size_t i) { return std::isnan(values[i]); });
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  return order;
}

bool is_monotonic(Values values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
}

bool is_evenly_spaced(const Values& values) {
  const double step = values[1] - values[0];
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (!(std::abs(values[i] - values[i - 1] - step) < 0.05 * std::abs(step))) return false;
  }
  return true;
}

double range_in_units(const Values& sorted) {
  std::int64_t unit = 0;
  for (const double value : sorted) {
    const double step = value - sorted[0];
    if (step != std::floor(step) || step > 1e18) return INFINITY;
    unit = std::gcd(unit, static_cast<std::int64_t>(step));
  }
  return (sorted.back() - sorted[0]) / static_cast<double>(unit);
}

bool are_allotted(const Values& sorted) {
  double squares = 0, ties = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const double step = sorted[i] - sorted[i - 1];
    ties += step == 0;
    squares += step * step;
  }
  const double steps = sorted.size() - 1.0, range = sorted.back() - sorted[0];
  const double unevenness = squares * steps / (range * range) - 1;
  return steps * steps > 8 * range_in_units(sorted) * (1 + 2 * ties) ||
         unevenness < (steps < 50 ? 0.01 : 0.5);
}

bool is_function(const Values& x, const Values& y) {
  const double n = x.size(), mean_x = std::accumulate(x.begin(), x.end(), 0.0) / n,
               mean_y = std::accumulate(y.begin(), y.end(), 0.0) / n;
  double xy = 0, xx = 0, yy = 0, steps = 0, in_line = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    xy += (x[i] - mean_x) * (y[i] - mean_y);
    xx += (x[i] - mean_x) * (x[i] - mean_x);
    yy += (y[i] - mean_y) * (y[i] - mean_y);
    if (i < 2) continue;
    steps += (y[i] - y[i - 1]) * (y[i] - y[i - 1]);
    const double between = std::lerp(y[i - 2], y[i], (x[i - 1] - x[i - 2]) / (x[i] - x[i - 2]));
    in_line += std::abs(y[i - 1] - between) < 0.1 * std::abs(y[i] - y[i - 2]);
  }
  const double r2 = xy * xy / (xx * yy), durbin_watson = steps / (yy * (1 - r2));
  return in_line > 0.7 * (n - 2) || r2 > (is_monotonic(y) ? 0.99998 : 0.9) ||
         (n * r2 > 6 && durbin_watson > 1.2);
}

std::vector<Rows> by_class(const Rows& order, const Answers& answers) {
  std::vector<Rows> classes(std::max<std::size_t>(answers.classes, 1));
  for (const std::size_t i : order)
    classes[answers.classes > 0 ? static_cast<std::size_t>(answers.values[i]) : 0].push_back(i);
  return classes;
}

Pairs neighbours_in(const std::vector<Rows>& lists, std::size_t rows, std::size_t lag) {
  Pairs pairs;
  Random random(1);
  for (const Rows& list : lists) {
    for (std::size_t i = lag; i < list.size(); ++i) {
      if (rows <= most_pairs || random.below(rows) < most_pairs)
        pairs.emplace_back(list[i - lag], list[i]);
    }
  }
  return pairs;
}

Pairs strangers_for(Pairs pairs, const Answers& answers) {
  const std::vector<Rows> classes = by_class(in_order(answers.values.size()), answers);
  Random random(2);
  for (auto& [row, other] : pairs) {
    const Rows& peers =
        classes[answers.classes > 0 ? static_cast<std::size_t>(answers.values[row]) : 0];
    other = peers[random.below(peers.size())];
  }
  return pairs;
}

double distance(const Pairs& pairs, Series value) {
  double sum = 0;
  for (const auto& [a, b] : pairs) sum += std::fmax(std::abs(value(a) - value(b)), 0);
  return sum / pairs.size();
}

Trend trend_of(const Pairs& neighbours, Series value) {
  std::array<double, 2> counts{}, sums{};
  for (const auto& [a, b] : neighbours) {
    const double step = value(b) - value(a);
    if (!(std::abs(step) > 0)) continue;
    ++counts[step > 0];
    sums[step > 0] += std::abs(step);
  }
  const bool back = counts[1] < counts[0];
  if (counts[!back] == 0) return Trend::rests;
  if (6 * counts[back] > counts[!back])
    return 10 * (counts[0] + counts[1]) < neighbours.size() ? Trend::rests : Trend::wanders;
  return counts[back] == 0 || 3 * sums[back] > sums[!back] ? Trend::sorted : Trend::trends;
}

bool is_sorted_along(const Rows& order, const Answers& answers) {
  if (answers.classes == 0)
    return is_monotonic(along(order, [&](std::size_t row) { return answers.values[row]; }));
  return changes_along(order, answers) <
         std::min(order.size() / 3, std::max(3 * answers.classes, order.size() / 50));
}

bool comes_in_blocks(const Rows& order, const Answers& answers) {
  const std::size_t changes = changes_along(order, answers);
  std::size_t lone = 0;
  for (std::size_t i = 2; i < order.size(); ++i) {
    const double own = answers.values[order[i - 1]];
    lone += own != answers.values[order[i - 2]] && own != answers.values[order[i]];
  }
  return 8 * changes < order.size() && 10 * lone <= changes;
}

bool answers_persist(const Rows& order, const Answers& answers) {
  if (answers.classes > 0) {
    double by_chance = order.size();
    for (const Rows& rows : by_class(order, answers))
      by_chance -= 1.0 * rows.size() * rows.size() / order.size();
    return 2.0 * changes_along(order, answers) < by_chance;
  }
  const Pairs pairs = neighbours_in({order}, order.size());
  const auto answer = [&](std::size_t i) { return answers.values[i]; };
  return distance(pairs, answer) < 0.7 * distance(strangers_for(pairs, answers), answer);
}

}  // namespace neuma::table
