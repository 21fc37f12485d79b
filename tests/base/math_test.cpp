#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;

TEST_CASE("elementary functions agree with the C library") {
  double worst = 0;
  const auto compare = [&](double ours, double theirs, double scale) {
    worst = std::max(worst, std::abs(ours - theirs) / std::abs(scale));
  };
  for (const float unit : test::random_floats(5000, 2)) {
    const double x = unit;
    compare(math::exp(700 * x), std::exp(700 * x), std::exp(700 * x));
    compare(math::log(std::exp(9 * x)), std::log(std::exp(9 * x)), x * 9);
    compare(math::tanh(5 * x), std::tanh(5 * x), std::tanh(5 * x));
    compare(math::sin_pi(2 * x), std::sin(2 * x * math::pi), 1);
    compare(math::cos_pi(2 * x), std::cos(2 * x * math::pi), 1);
  }
  CHECK(worst < 2e-15);
  CHECK(math::sin_pi(1e9) == 0);
  CHECK(math::pow(0, 2) == 0);
  CHECK(std::isnan(math::exp(NAN)));
  CHECK(std::isnan(math::log(-1)));
}

TEST_CASE("random numbers have the right moments, and streams differ") {
  Random random(7);
  double sum = 0;
  double squares = 0;
  constexpr int n = 40000;
  for (int i = 0; i < n; ++i) {
    const double x = random.normal();
    sum += x;
    squares += x * x;
  }
  CHECK(std::abs(sum / n) < 0.02);
  CHECK(std::abs(squares / n - 1) < 0.03);
  CHECK(Random(7, 1).bits() != Random(7, 2).bits());
  std::vector<std::size_t> order = random.permutation(50);
  CHECK_FALSE(std::is_sorted(order.begin(), order.end()));
  std::sort(order.begin(), order.end());
  CHECK(std::adjacent_find(order.begin(), order.end()) == order.end());
}
