#include <neuma/base/random.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

TEST_CASE("four features at once give the split that one at a time gives") {
  Random random(1);
  Tensor x({400, 3});
  std::vector<TreeRow> rows;
  for (std::uint32_t i = 0; i < x.rows(); ++i) {
    for (std::size_t f = 0; f < 3; ++f) x(i, f) = random.below(f == 0 ? 5 : 1000);
    const float noise = random.uniform(-1, 1);
    rows.push_back({i, 0, noise + (x(i, 1) > 900 ? 2 : 0), static_cast<float>(random.uniform())});
  }
  const BinnedFeatures binned(x);
  const std::size_t features[] = {0, 1, 2};
  const std::span<const TreeRow> few = std::span(rows).first(90),
                                 rest = std::span(rows).subspan(90);
  std::vector<BinSums> whole(FeatureQuartet::cells), part(FeatureQuartet::cells);
  test::for_each_isa([&] {
    const FeatureQuartet quartet(binned, features);
    quartet.fill(whole.data(), rows);
    quartet.fill(part.data(), rest);
    quartet.subtract(whole.data(), part.data());
    for (const TreeRules rules :
         {TreeRules{.outputs = 1, .least_leaf_rows = 1, .least_leaf_weight = 0.01},
          TreeRules{.outputs = 1, .least_leaf_rows = 30, .l2 = 3},
          TreeRules{.outputs = 1, .least_leaf_weight = 12}}) {
      const RowSums leaf(few, 1);
      SplitFinder finder(binned, rules);
      Split expected;
      for (const std::size_t feature : features) {
        const Split split = finder.best_split(leaf, feature);
        if (split.gain > expected.gain) expected = split;
      }
      const Split found = quartet.best_split(leaf, whole.data(), rules);
      CHECK(expected.gain > 0);
      CHECK(found.gain == doctest::Approx(expected.gain));
      CHECK(found.feature == expected.feature);
      CHECK(found.last_left == expected.last_left);
      CHECK(found.first_right == expected.first_right);
    }
  });
}

TEST_CASE("boosting gives the same bits whether threads share a tree or take one each") {
  const Tensor x({2400, 6}, test::random_floats(2400 * std::size_t{6}, 1));
  std::vector<int> labels;
  for (std::size_t i = 0; i < x.rows(); ++i) labels.push_back((x(i, 0) > x(i, 5)) + (x(i, 2) > 0));
  std::vector<std::string> models;
  for (const int threads : {1, 2, 5}) {
    test::with_threads(threads, [&] {
      const Trees trees = Trees::boosted_classifier(x, labels, 3, {.rounds = 2});
      models.push_back(Safetensors{{}, trees.to_part().arrays}.bytes());
    });
  }
  CHECK((models[0] == models[1] && models[0] == models[2]));
}
