#include <neuma/base/math.h>

#include <array>
#include <cmath>
#include <limits>

namespace neuma::math {
namespace {

// ln 2 in two parts. The first has 33 bits, so its product with an exponent is exact.
constexpr double ln2_high = 0x1.62e42feep-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;
constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr auto inverse_factorial = [] {
  std::array<double, 20> table{};
  double factorial = 1;
  for (int n = 0; n < 20; ++n) {
    table[n] = 1 / factorial;
    factorial *= n + 1;
  }
  return table;
}();

/// e^r - 1 for |r| <= ln(2) / 2, by Taylor's series.
double exp_minus_one(double r) {
  double sum = 0;
  for (int n = 13; n >= 1; --n) sum = (sum + inverse_factorial[n]) * r;
  return sum;
}

/// sin(pi x + quarters pi/2): x is reduced to |r| <= 1/4, where Taylor's series is short.
double shifted_sine(double x, int quarters) {
  if (!std::isfinite(x)) return x - x;
  const double turn = x - 2 * std::floor(x / 2);
  const double nearest = std::floor(2 * turn + 0.5);
  const double angle = pi * (turn - nearest / 2);
  const int quadrant = (static_cast<int>(nearest) + quarters) % 4;
  const bool cosine = quadrant % 2 == 1;
  double sum = 0;
  for (int n = cosine ? 18 : 17; n >= 0; n -= 2) sum = inverse_factorial[n] - sum * angle * angle;
  const double value = cosine ? sum : sum * angle;
  return quadrant < 2 ? value : 0 - value;
}

}  // namespace

double exp(double x) {
  if (!(x < 710)) return x * infinity;
  if (x < -746) return 0;
  const double k = std::floor(x * (1 / ln2) + 0.5);
  return std::ldexp(1 + exp_minus_one(x - k * ln2_high - k * ln2_low), static_cast<int>(k));
}

double log(double x) {
  if (x == 0) return -infinity;
  if (!(x > 0)) return std::numeric_limits<double>::quiet_NaN();
  if (x == infinity) return x;
  // x = m 2^k with m near 1, and ln m = 2 (s + s^3/3 + s^5/5 + ...) for s = (m - 1) / (m + 1).
  int k = 0;
  double m = std::frexp(x, &k);
  if (m < 0.7071) {
    m *= 2;
    --k;
  }
  const double s = (m - 1) / (m + 1);
  double sum = 0;
#pragma GCC unroll 11
  for (int n = 21; n >= 1; n -= 2) sum = sum * (s * s) + 2.0 / n;
  return k * ln2_high + (s * sum + k * ln2_low);
}

double pow(double base, double exponent) { return exponent == 0 ? 1 : exp(exponent * log(base)); }

double tanh(double x) {
  const double twice = -2 * std::abs(x);
  const double e = twice > -ln2 / 2 ? exp_minus_one(twice) : exp(twice) - 1;
  return std::copysign(e / (2 + e), x);
}

double sin_pi(double x) { return x < 0 ? -shifted_sine(-x, 0) : shifted_sine(x, 0); }
double cos_pi(double x) { return shifted_sine(std::abs(x), 1); }

}  // namespace neuma::math
