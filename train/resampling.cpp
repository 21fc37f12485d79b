#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/ranking.h>
#include <neuma/train/resampling.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace neuma::train {
namespace {

constexpr double normal_975 = 1.959964;

/// The share of resamples to leave out at each end. It is Phi(-t sqrt(n / (n - 1))), where t is
/// Student's 97.5% quantile, by its series in 1 / (n - 1).
double expanded_tail(double n) {
  const double z = normal_975, v = n - 1, z3 = z * z * z;
  const double t = z + (z3 + z) / (4 * v) + (5 * z3 * z * z + 16 * z3 + 3 * z) / (96 * v * v);
  // Phi(-x) = 1/2 - phi(x) (x + x^3 / 3 + x^5 / (3 * 5) + ...). std::erfc differs between systems.
  const double x = t * std::sqrt(n / v);
  double sum = 0, term = x;
  for (int k = 3; k < 120; k += 2) {
    sum += term;
    term *= x * x / k;
  }
  return 0.5 - sum * math::exp(-x * x / 2) / std::sqrt(2 * math::pi);
}

double total_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

bool is_better_lower(std::string_view figure) {
  constexpr std::string_view errors[] = {"rmse", "mae", "nll", "esr", "loss"};
  return std::ranges::count(errors, figure) > 0;
}

Interval bootstrap_interval(const Estimate& estimate, std::span<const double> sizes,
                            std::size_t resamples) {
  const double cases = total_of(sizes);
  Random random(hash("bootstrap"));
  std::vector<double> values(resamples);
  for (double& value : values) {
    double change = 0, drawn = 0;
    for (std::size_t n = 0; n < sizes.size(); ++n) {
      const std::size_t group = (random.bits() >> 32) * sizes.size() >> 32;
      change += estimate.influence[group];
      drawn += sizes[group];
    }
    value = estimate.value + change * cases / drawn;
  }
  values = sorted(std::move(values));
  const double tail = expanded_tail(static_cast<double>(sizes.size()));
  return {quantile(values, tail), quantile(values, 1 - tail)};
}

Interval interval_of(const Estimate& estimate, std::span<const double> sizes) {
  auto [low, high] = bootstrap_interval(estimate, sizes);
  if (is_better_lower(estimate.figure)) return {std::max(low, 0.0), high};
  if (estimate.figure == "r2") return {low, std::min(high, 1.0)};
  const double cases = total_of(sizes);
  if (cases * std::min(estimate.value, 1 - estimate.value) < 10) {
    const Interval least = wilson_interval(estimate.value, cases);
    low = std::min(low, least.low);
    high = std::max(high, least.high);
  }
  return {std::max(low, 0.0), std::min(high, 1.0)};
}

Interval wilson_interval(double p, double n) {
  const double z = normal_975, middle = p + z * z / (2 * n),
               reach = z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n));
  return {std::abs(middle - reach) / (1 + z * z / n), (middle + reach) / (1 + z * z / n)};
}

double sign_flip_test(const Estimate& difference, std::span<const double> sizes,
                      std::size_t resamples) {
  const double cases = total_of(sizes);
  std::vector<double> shares;
  double reach = 0;
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    shares.push_back(difference.influence[group] + difference.value * sizes[group] / cases);
    reach += std::abs(shares.back());
  }
  const double rounding = 1e-9 * reach, seen = std::abs(total_of(shares));
  if (seen <= rounding) return 1;
  std::erase_if(shares, [&](double share) { return std::abs(share) <= rounding; });

  const bool tries_all = shares.size() < static_cast<std::size_t>(std::bit_width(resamples));
  const std::size_t trials = tries_all ? std::size_t{1} << shares.size() : resamples;
  Random random(hash("signs"));
  double larger = 0;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    double sum = 0;
    std::uint64_t signs = trial;  // The first trial changes none.
    for (std::size_t n = 0; n < shares.size(); ++n, signs >>= 1) {
      if (n % 64 == 0 && !tries_all && trial > 0) signs = random.bits();
      sum += shares[n] * (1 - 2 * static_cast<double>(signs & 1));
    }
    larger += std::abs(sum) > seen + rounding ? 1 : std::abs(sum) >= seen - rounding ? 0.5 : 0;
  }
  return larger / static_cast<double>(trials);
}

}  // namespace neuma::train
