#include <neuma/nn/classic/calibration.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/classic/ridge_solver.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/doubt.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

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

TEST_CASE("held-out outputs are those of a fit without the group") {
  const Tensor x({24, 3}, test::random_floats(72, 1)), y({24, 2}, test::random_floats(48, 2));
  RidgeSolver::Groups groups(3);
  for (std::size_t i = 0; i < 24; ++i) groups[i < 5 ? 0 : i < 6 ? 1 : 2].push_back(i);
  const KernelRidgeOptions options{.gamma = 2};
  const RidgeSolver solver(x, groups, options);
  const Tensor held_out = solver.held_out(y, groups);
  std::vector<std::size_t> rest = groups[2];
  rest.push_back(5);
  const KernelRidge without = KernelRidge::regressor(x.select(rest), y.select(rest), options);
  CHECK(test::largest_difference(without.predict(x.select(groups[0])), held_out.select(groups[0])) <
        5e-3);
  CHECK(test::largest_difference(without.closeness(x.select(groups[0])),
                                 solver.held_out_closeness(groups).select(groups[0])) < 1e-6);
}

TEST_CASE("doubt flags what lies between two classes, and few of their own") {
  const auto cluster = [](Tensor x, auto centre_of) {
    for (std::size_t i = 0; i < x.rows(); ++i) x(i, 0) += centre_of(i);
    return x;
  };
  const auto sides = [](std::size_t i) { return i % 2 == 0 ? -2.0F : 2.0F; };
  const Tensor x = cluster({{300, 3}, test::random_floats(900, 1)}, sides);
  const Tensor unseen = cluster({{300, 3}, test::random_floats(900, 2)}, sides);
  const Tensor more = cluster({{300, 3}, test::random_floats(900, 3)}, sides);
  std::vector<int> labels(300);
  for (std::size_t i = 0; i < 300; ++i) labels[i] = static_cast<int>(i % 2);
  const auto ridge =
      std::make_shared<KernelRidge>(KernelRidge::classifier(x, labels, 2, {.gamma = 0.5F}));
  ModelFile model;
  model.add("ridge", ridge);
  train::Doubt::learn(model, ridge->predict(unseen), ridge->closeness(unseen));
  const train::Doubt doubt(model);
  const auto is_doubtful = [&](const Tensor& row) {
    return doubt.is_doubtful(row, ridge->predict(row));
  };
  std::size_t flagged = 0;
  for (std::size_t i = 0; i < 300; ++i) flagged += is_doubtful({{1, 3}, more.row(i)});
  CHECK((flagged > 0 && flagged < 24));
  const Tensor middle({1, 3});
  CHECK(is_doubtful(middle));

  // Beside held-out samples that were close to nothing, only its equal scores can flag it.
  for (const bool has_others : {false, true}) {
    ModelFile other;
    other.add("ridge", ridge);
    train::Doubt::learn(other, ridge->predict(unseen), Tensor({300, 1}), has_others);
    CHECK(train::Doubt(other).is_doubtful(middle, ridge->predict(middle)) == has_others);
  }
}

TEST_CASE("matrix scaling finds the chances that outputs stand for") {
  // Output 0 is right 9 times in 10. Output 1 means class 2 in 7 of 10 cases.
  Tensor outputs({2000, 3}), classes({2000, 3});
  for (std::size_t i = 0; i < 2000; ++i) {
    const bool is_first = i < 1000;
    outputs(i, is_first ? 0 : 1) = 1;
    classes(i, is_first ? (i % 10 < 9 ? 0 : 1) : (i % 10 < 7 ? 2 : 1)) = 1;
  }
  const Tensor p = MatrixScaling(outputs, classes, 6).probabilities(outputs);
  CHECK(std::abs(p(0, 0) - 0.9) < 0.02);
  CHECK(std::abs(p(1999, 2) - 0.7) < 0.02);
}

}  // namespace
