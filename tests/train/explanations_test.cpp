#include <neuma/tests/nn/classic/expected.h>
#include <neuma/train/importance.h>
#include <neuma/train/shap.h>

#include <bit>

using namespace neuma;
using namespace neuma::nn;
using namespace neuma::test;

namespace {

constexpr std::size_t features = 5;

/// Shapley's formula, over all sets of known features, which are the bits of `worth`'s argument.
std::vector<float> brute_force(FunctionRef<double(unsigned)> worth) {
  constexpr double factorial[] = {1, 1, 2, 6, 24, 120};
  std::vector<float> values(features);
  for (std::size_t j = 0; j < features; ++j) {
    for (unsigned known = 0; known < 1U << features; ++known) {
      if ((known >> j & 1) != 0) continue;
      const int size = std::popcount(known);
      values[j] += factorial[size] * factorial[features - size - 1] / factorial[features] *
                   (worth(known | 1U << j) - worth(known));
    }
  }
  return values;
}

double expected_leaf(const Tree& tree, std::size_t node, std::span<const float> sample,
                     unsigned known, std::size_t width, std::size_t k) {
  const TreeNode& split = tree.nodes[node];
  if (tree.is_leaf(node)) return tree.values[split.leaf * width + k];
  const auto side = [&](std::size_t right) {
    return expected_leaf(tree, split.next + right, sample, known, width, k);
  };
  if ((known >> split.feature & 1) != 0)
    return side(sample[split.feature] > split.threshold ? 1 : 0);
  return (side(0) * tree.covers[split.next] + side(1) * tree.covers[split.next + 1]) /
         tree.covers[node];
}

void check_sums(const train::ShapValues& shap, const Tensor& outputs) {
  Tensor sums(outputs.shape());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = shap.base[i % sums.columns()];
    for (std::size_t j = 0; j < features; ++j) sums[i] += shap.values[i * features + j];
  }
  CHECK(largest_difference(sums, outputs) < 2e-5);
}

}  // namespace

TEST_CASE_FIXTURE(ClassicData,
                  "tree SHAP equals brute-force Shapley values, and sums to the output") {
  for (const Trees& model : {Trees::forest_classifier(x, labels, 3, {.trees = 3}),
                             Trees::forest_regressor(x, targets, {.trees = 2}),
                             Trees::boosted_classifier(x, labels, 3, {.rounds = 2})}) {
    const train::ShapValues shap = train::tree_shap(model, unseen);
    check_sums(shap, model.sums(unseen));
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t output = 0; output < shap.base.size(); ++output) {
        const std::vector<float> exact = brute_force([&](unsigned known) {
          double sum = 0;
          for (const Tree& tree : model.trees()) {
            const std::size_t k = output - tree.first_output;
            if (k < model.width())
              sum += expected_leaf(tree, 0, unseen.row(i), known, model.width(), k);
          }
          return sum;
        });
        CHECK(largest_difference(shap.values.row(i).subspan(output * features, features), exact) <
              1e-5);
      }
    }
  }
}

TEST_CASE_FIXTURE(ClassicData, "sampled SHAP sums to the prediction and nears the exact values") {
  const Trees model = Trees::boosted_classifier(x, labels, 3, {.rounds = 10});
  const auto score = [&](const Tensor& rows) { return model.predict(rows); };
  const Tensor background({3, features}, {x.data(), 3 * features});
  check_sums(train::sampled_shap(score, unseen, background, 1), model.predict(unseen));

  const Tensor sample({1, features}, unseen.row(0));
  const std::vector<float> exact = brute_force([&](unsigned known) {
    Tensor mixed = background;
    for (std::size_t i = 0; i < mixed.size(); ++i) {
      if ((known >> i % features & 1) != 0) mixed[i] = sample[i % features];
    }
    const Tensor scores = model.predict(mixed);
    return (scores(0, 0) + scores(1, 0) + scores(2, 0)) / 3;
  });
  const train::ShapValues shap = train::sampled_shap(score, sample, background, 600);
  CHECK(largest_difference(shap.values.row(0).first(features), exact) < 0.005);
}

TEST_CASE_FIXTURE(ClassicData, "shuffling costs a linear model twice the variance of each term") {
  const auto quality = [&](const Tensor& rows) {
    double squares = 0;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      const double error = 3 * (rows(i, 4) - x(i, 4));
      squares += error * error / rows.rows();
    }
    return -squares;
  };
  const std::vector<float> falls = train::permutation_importance(quality, x, 20);
  CHECK(falls[0] == 0);
  CHECK(falls[4] == doctest::Approx(2 * 9).epsilon(0.15));  // The last feature has variance 1.
}
