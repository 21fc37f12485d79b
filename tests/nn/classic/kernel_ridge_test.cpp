#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/load.h>
#include <neuma/tests/support/support.h>

#include <cmath>

namespace neuma::nn {
namespace {

/// Which of three rings around the origin each row lies in.
std::vector<int> rings_of(const Tensor& x) {
  std::vector<int> rings;
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const float radius = std::hypot(x(i, 0), x(i, 1));
    rings.push_back(radius < 0.55F ? 0 : radius < 0.9F ? 1 : 2);
  }
  return rings;
}

TEST_CASE("kernel ridge solves two points as the algebra says") {
  // By symmetry b = 1/2 and w = (v, -v). With k = exp(-gamma), v (1 - k) = (1 - k) / 2 (1 - k +
  // penalty).
  const Tensor x({2, 1}, {0, 1});
  const int labels[] = {0, 1};
  const Tensor scores = KernelRidge::classifier(x, labels, 2, {.gamma = 1}).predict(x);
  const double gap = (1 - std::exp(-1.0)) / (1 - std::exp(-1.0) + 0.5);
  CHECK(std::abs(scores(0, 0) - 1 / (1 + std::exp(-6 * gap))) < 1e-3);
  CHECK(std::abs(scores(0, 0) - scores(1, 1)) < 1e-6);
}

TEST_CASE("kernel ridge learns rings from few centres, the same on any threads and after saving") {
  const Tensor x({900, 2}, test::random_floats(1800, 1));
  const Tensor unseen({300, 2}, test::random_floats(600, 2));
  const auto fit = [&] {
    return KernelRidge::classifier(x, rings_of(x), 3,
                                   {.gamma = 6, .penalty = 0.05F, .centres = 70});
  };
  const KernelRidge ridge = fit();
  const Tensor scores = ridge.predict(unseen);
  const std::vector<int> rings = rings_of(unseen);
  int right = 0;
  for (std::size_t i = 0; i < rings.size(); ++i)
    right += static_cast<int>(argmax(scores.row(i))) == rings[i];
  CHECK(right > 275);
  CHECK(test::largest_difference(load_classic(ridge.to_part())->predict(unseen), scores) == 0);
  test::with_threads(5,
                     [&] { CHECK(test::largest_difference(fit().predict(unseen), scores) == 0); });
}

TEST_CASE("steadiness draws together the scores within a family") {
  const Tensor x({4, 1}, {0, 0.8F, 2, 1.2F});
  const int labels[] = {0, 0, 1, 1};
  const auto spread = [&](float steadiness) {
    const Tensor scores =
        KernelRidge::classifier(x, labels, 2,
                                {.gamma = 1, .family_size = 2, .steadiness = steadiness})
            .predict(x);
    CHECK(scores(1, 0) > 0.5);
    return std::abs(scores(0, 0) - scores(1, 0));
  };
  CHECK(spread(100) < spread(0) / 3);
  CHECK(test::fails_with("families of 4",
                         [&] { KernelRidge::classifier(x, labels, 2, {.family_size = 4}); }));
}

}  // namespace
}  // namespace neuma::nn
