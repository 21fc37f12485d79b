#include <neuma/base/ranking.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;

TEST_CASE("a ranking keeps equals in order, and leaves NaN out") {
  const std::vector<double> values = {2, NAN, 5, -1, 5, 2};
  CHECK(largest_first(values) == std::vector<std::size_t>{2, 4, 0, 5, 3});
  CHECK(largest_first(values, 3) == std::vector<std::size_t>{2, 4, 0});
}

TEST_CASE("a quantile lies between its two neighbours") {
  const std::vector<double> ordered = sorted({10, 1, 4, 2});
  CHECK(quantile(ordered, 0) == 1);
  CHECK(quantile(ordered, 0.5) == 3);
  CHECK(quantile(ordered, 0.75) == 5.5);
  CHECK(quantile(ordered, 1) == 10);
}
